from collections.abc import Iterator

from workbench.analysis.nodes import CALLS, FUNCTIONS, Node
from workbench.convert.rule import (
    Change,
    Report,
    Results,
    Unit,
    after,
    before,
    fault,
    replace,
    replacement,
    report,
    require,
    rule,
    wrap,
)
from workbench.source.syntax import Launch, call_at, function_at, launches, operand_start
from workbench.source.tokens import Directive, Span, Token, span

_HEADER = "cuda_compat/device_launches.h"
_QUEUED = ("cudaMemcpyAsync", "cudaMemsetAsync")
_CALLS = (
    *_QUEUED,
    *("cudaStreamCreateWithFlags", "cudaStreamDestroy", "cudaStreamWaitEvent"),
    *("cudaEventCreateWithFlags", "cudaEventDestroy", "cudaEventRecord"),
    *("cudaMalloc", "cudaFree", "cudaGetLastError", "cudaPeekAtLastError", "cudaGetErrorString"),
)
_STREAMS = {
    "cudaStreamTailLaunch": "CUDA_COMPAT_TAIL_STREAM",
    "cudaStreamFireAndForget": "CUDA_COMPAT_FIRE_AND_FORGET_STREAM",
}
_BY_ADDRESS = ("cudaLaunchKernel", "cudaLaunchCooperativeKernel")
_WAITS = "The host starts the kernel's children when it has ended."


@rule("device-launches", "safe")
def device_launches(unit: Unit) -> Results:
    """Lets the host start the kernels that device code launches.

    ## Why
    HIP has no dynamic parallelism. But since CUDA 12 a kernel cannot wait for its children, so they
    may all run after it has ended. In the port, a launch in device code writes a record to a queue,
    and the host's launch of the parent then starts them. [Launches from device
    code](../device-launches.md) has the order, the calls and the limits.

    ## Example
    ```diff
     __global__ void child(int* data) { data[threadIdx.x] = 1; }
    -__global__ void parent(int* data) { child<<<1, 32>>>(data); }
    -void run(int* data) { parent<<<1, 1>>>(data); }
    +__global__ void parent(int* data) { CUDA_COMPAT_CHILD(child)(1, 32)(data); }
    +void run(int* data) { parent<<<1, 1, 0, cuda_compat::with_children()>>>(data); }
    ```
    """
    yield from _limits(unit)
    for token in unit.uses(*_STREAMS):
        reason = "The queue of children knows this stream."
        yield replace(token, _STREAMS[token.text], reason=reason, needs=[_HEADER])
    calls = [node for node in unit.passes.calls(*_CALLS) if _is_device_only(node)]
    for token in {found.first for node in calls if (found := node.spelled or node.span)}:
        yield require(token, _HEADER, reason="HIP has none of the runtime's calls in device code.")
    for token in filter(unit.is_device_only, unit.uses("cudaDeviceSynchronize")):
        yield _no_waiting(span(token))
    nodes = unit.passes.of("CUDAKernelCallExpr")
    on_device = list(filter(_is_on_device, unit.program.of("CUDAKernelCallExpr")))
    starters = [*on_device, *(one for one in calls if one.name in _QUEUED)]
    if unit.is_parsed and not starters:
        return
    parents = _parents(unit, starters)
    for launch in (one for file in unit.files if "<<" in file.text for one in launches(file)):
        own = [node for node in nodes if _is_of(node, launch)]
        if any(one in on_device for one in own) or (not own and unit.is_device_only(launch.kernel)):
            yield from _child(unit, launch, own)
        elif parents and any(_may_be_parent(node, parents) for node in own):
            yield from _parent(launch)
    yield from _by_address(unit, parents)
    yield from _in_headers(unit, parents)
    for starter in starters:
        yield from map(_no_waiting, _polls_after(starter))


def _is_on_device(node: Node) -> bool:
    """Lambdas count as both sides' by themselves, so the function around them decides."""
    around = [one for one in node.ancestors() if one.kind in FUNCTIONS]
    return bool(around and around[-1].flags & {"device", "global"}) or _is_device_only(node)


def _is_device_only(node: Node) -> bool:
    return not node.may_run_on_host


def _is_of(node: Node, launch: Launch) -> bool:
    parts = (one.spelled for one in node.children if one.role == "configuration")
    return any(one and one.contains(launch.opening) for one in parts)


def _parents(unit: Unit, starters: list[Node]) -> set[str]:
    """The names of the device functions that may reach a launch, and "" if any kernel may."""
    names, users = set[str](), list(starters)
    for user in users:
        around = [one for one in user.ancestors() if one.kind in FUNCTIONS]
        if not around and user.kind == "DeclRefExpr":
            names.add("")  # A table of functions.
        for function in (one for one in around if one.name not in names and _is_on_device(user)):
            names.add(function.name)
            if "global" not in function.flags:
                users += unit.passes.named(function.name)
    return names


def _callee(launch: Node) -> Node | None:
    callee = launch.child("callee")
    return callee.bare if callee else None


def _may_be_parent(launch: Node, parents: set[str]) -> bool:
    """One that is not known here, such as a pointer or a kernel of another file, may."""
    callee = _callee(launch)
    if callee and callee.kind == "UnresolvedLookupExpr":
        return callee.name in parents or "" in parents
    kernel = callee.target if callee else None
    is_known = kernel and kernel.kind == "FunctionDecl" and "defined" in kernel.flags
    return not (kernel and is_known) or kernel.name in parents or "" in parents


def _start(launch: Launch) -> Token:
    first = operand_start(launch.kernel)
    return first.previous if first.previous.text == "::" else first


def _child(unit: Unit, launch: Launch, nodes: list[Node]) -> Results:
    reason = "HIP cannot launch from device code, so the launch is queued for the host."
    parts = (
        replacement(before(_start(launch)), "CUDA_COMPAT_CHILD("),
        replacement(launch.opening, ")("),
        replacement(launch.closing, ")"),
    )
    yield Change(parts, reason, (_HEADER,), priority=1)
    for place in {place for node in nodes for place in _null_pointers(node)}:
        yield replace(place, "nullptr", reason="The queue keeps each argument with its own type.")
    callees = filter(None, map(_callee, nodes))
    if any(one.target and one.target.kind.endswith("VarDecl") for one in callees):
        way = "name the kernel, or choose it with a switch"
        yield fault(launch.kernel, f"device code cannot launch through a pointer in HIP; {way}")
    if any(_is_kernels_own(one) for node in nodes for one in node.arguments):
        problem = (
            "the host cannot start a kernel that is given a lambda or a type from a kernel's body"
        )
        yield fault(
            launch.kernel, f"{problem}; move this launch and that into a __device__ function"
        )
    if not all(map(_is_device_only, nodes)):
        yield from _blocks(launch.kernel)
    for branch in filter(unit.passes.programs[-1].skips_branch, launch.kernel.branches):
        yield from _show_to_host(branch, launch.kernel, nodes) if nodes else ()


def _is_kernels_own(argument: Node) -> bool:
    """Clang's two passes mangle such a type differently, and so the kernels that take it."""
    declared = argument.type.innermost.declaration
    function = declared and declared.span and function_at(declared.span)
    return bool(function and function.is_kernel)


def _show_to_host(branch: Directive, kernel: Token, nodes: list[Node]) -> Results:
    """The host's pass must compile a launch to start it. It never runs a device function's body."""
    bodies = (one.function and one.function.span for one in nodes if _is_device_only(one))
    if branch.name in ("if", "ifdef") and any(one and one.contains(branch.span) for one in bodies):
        test = span(branch.tokens[0], branch.tokens[-1])
        start = f"#if !defined(__HIP_DEVICE_COMPILE__) || {'defined' * (branch.name == 'ifdef')}("
        reason = "The host starts the launch in this branch, so its pass must compile that too."
        yield replace(span(branch.hash, test), start, test, ")", reason=reason)
    else:
        problem = "only the device pass compiles this launch, so the host cannot start it"
        yield fault(kernel, f"{problem}; take it out of the #{branch.name}")


def _null_pointers(launch: Node) -> Iterator[Span]:
    for argument in launch.arguments:
        if (
            argument.name == "NullToPointer"
            and argument.span
            and argument.span.text in ("0", "NULL")
        ):
            yield argument.span


def _parent(launch: Launch) -> Results:
    given = launch.configuration
    if len(given) == 4:
        yield wrap(given[3], "cuda_compat::with_children", _WAITS, _HEADER)
    elif len(given) in (2, 3):
        rest = f"{', 0' * (3 - len(given))}, cuda_compat::with_children()"
        yield replace(after(given[-1]), rest, reason=_WAITS, needs=[_HEADER])
    if call := call_at(launch.closing.tokens[-1]):
        yield from _by_itself(span(_start(launch), call.closing))
    yield from _blocks(launch.kernel)


def _by_itself(launch: Span) -> Results:
    """The children run when the full expression ends, so nothing may follow within that."""
    if launch.tokens[-1].next.text != ";":
        parts = replacement(before(launch), "[&] { return "), replacement(after(launch), "; }()")
        yield Change(parts, "The kernel's children must run before the rest of this expression.")


def _by_address(unit: Unit, parents: set[str]) -> Results:
    """A parent that the host names outside a launch with chevrons."""
    uses = (node for node in unit.passes.named(*parents) if node.kind == "DeclRefExpr")
    for use in (one for one in uses if one.target and "global" in one.target.flags):
        call = next((one for one in use.ancestors() if one.kind in CALLS), None)
        if not use.span or (call and call.kind == "CUDAKernelCallExpr" and _callee(call) is use):
            continue
        stream = call.arguments[-1].spelled if call and call.name in _BY_ADDRESS else None
        if call and stream and len(call.arguments) == 6:
            yield wrap(stream, "cuda_compat::with_children", _WAITS, _HEADER)
            yield from _by_itself(call.spelled) if call.spelled else ()
            yield from _blocks(use.span.first)
        elif not (call and call.name.startswith(("cudaFunc", "cudaOccupancy"))):
            message = (
                f"{use.name} launches kernels, so each launch of it needs "
                "cuda_compat::with_children(stream) as its stream, and no graph can hold it; "
                "without that it stops the program"
            )
            yield report(use.span, "warning", message)


def _in_headers(unit: Unit, parents: set[str]) -> Results:
    """Other files may launch these, and cannot tell that they are parents."""
    for node in unit.program.of("FunctionDecl") if parents else ():
        is_prototype = node.name in parents and "global" in node.flags and not node.child("body")
        if is_prototype and node.token and node.token.file is not unit.main:
            message = (
                f"{node.name} launches kernels; if a file with no launch from device code launches "
                "it, give that launch cuda_compat::with_children(stream) as its stream"
            )
            yield report(node.token, "warning", message)


def _blocks(kernel: Token) -> Results:
    message = (
        f"{kernel.text} may launch kernels, which the host now starts, so this launch returns only "
        "when all have ended; the program stops if it is captured in a graph"
    )
    yield fault(kernel, message, "note")


def _limits(unit: Unit) -> Results:
    reason = "The queue of children has this limit."
    for call in unit.calls("cudaDeviceSetLimit", "cudaDeviceGetLimit"):
        sets = "Set" in call.name.text
        limit, value = (
            call.arguments[:: 1 if sets else -1] if len(call.arguments) == 2 else [None] * 2
        )
        if limit and value and limit.text == "cudaLimitDevRuntimePendingLaunchCount":
            name = f"cuda_compat::{'set' if sets else 'get'}_pending_launches("
            yield replace(call.span, name, value, ")", reason=reason, needs=[_HEADER])


def _polls_after(starter: Node) -> Iterator[Span]:
    """The later loops of its function that do nothing but wait for memory to change."""
    function, start = starter.function, starter.span
    loops = (
        (one for one in function.walk() if one.kind in ("WhileStmt", "DoStmt")) if function else ()
    )
    for loop in (one for one in loops if one.span and start and one.span.start >= start.end):
        inside = list(loop.walk())
        reads = any(one.type.is_volatile or one.name.startswith("atomic") for one in inside)
        acts = any(
            one.kind == "CompoundAssignOperator" or one.name in ("=", "++", "--") for one in inside
        )
        if reads and not acts and loop.span:
            yield span(loop.span.first)


def _no_waiting(where: Span) -> Report:
    return fault(
        where,
        "in the port a kernel's children start when it has ended, so it cannot wait for them; move "
        "what follows into a kernel, and launch that into cudaStreamTailLaunch",
    )
