import re
from itertools import chain, takewhile

from workbench.analysis.nodes import CALLS, Node
from workbench.convert import facts
from workbench.convert.rule import Results, Unit, fault, report, rule
from workbench.convert.rules.enum_values import made_from_numbers, used_as_numbers

_IN_USE = r"(?:cu|hip|roc)(?:blas|sparse|solver|fft|rand)|\w+Dev(?:ice)?_?[aA]ttr"
_BITS = ("&", "|", "^", "<<", ">>", "|=", "&=")
_ENUMERATIONS, _HANDLES = facts.table("enumerations"), facts.table("handles")
_ANY_HANDLE = {name for names in _HANDLES.values() for name in names}
_MOST_MEMBERS = 10
_NO_WORK = re.compile(r"Create|Destroy|[SG]et[A-Z_]|Plan|[bB]ufferSize|create|destroy|_[sg]et_")
_WAITS = re.compile(r"hip\w*Synchronize|hipStreamWaitEvent")
_PER_THREAD = "API_PER_THREAD_DEFAULT_STREAM"


@rule("library-calls", "report")
def library_calls(unit: Unit) -> Results:
    """Finds library calls whose enums, layouts, handles or streams differ from CUDA's.

    ## Why
    ROCm's libraries have CUDA's names, but not always its values and types. Most of these faults
    compile. In CUDA, the rule looks at what the conversion leaves.

    | Kind | What is reported |
    |---|---|
    | Enums | A number cast to an enumeration with other values; one used as a number |
    | Layouts | A data type as `GemmEx`'s compute type; types gone in ROCm 7; stored random states |
    | Handles | One library's handle passed to another; an FFT plan or texture used as an integer |
    | Streams | A handle left on the null stream after non-blocking work; CUDA's per-thread macro |
    | Results | Pseudo-random generators, whose sequences differ |

    ## Example
    ```cpp
    hipblasOperation_t op = static_cast<hipblasOperation_t>(transposed);
    ```
    is reported, since `HIPBLAS_OP_N` is 111 and not 0.
    """
    if unit.like(_IN_USE):
        yield from chain(_enumeration_faults(unit), _handle_faults(unit), _random_numbers(unit))
    if unit.is_cuda:
        return
    for token in [] if unit.has(f"HIP_{_PER_THREAD}") else unit.named(f"CUDA_{_PER_THREAD}")[:1]:
        message = "HIP ignores this macro, so all host threads share one default stream"
        yield report(token, "warning", f"{message}; define HIP_{_PER_THREAD} instead")
    for handle in unit.cuda.of_type("cudaTextureObject_t", "cudaSurfaceObject_t"):
        user = handle.wrapped.parent
        if user and user.name in _BITS and user.span and user.children[0].bare is handle:
            message = (
                "a texture or surface object is an integer in CUDA and a pointer in HIP, so this "
                "compiles for no target; cast it to unsigned long long and back"
            )
            yield report(user.span, "error", message)


def _enumeration_faults(unit: Unit) -> Results:
    for name, (member, value, in_cuda) in _ENUMERATIONS.items():
        difference = f"{member} is {value} where CUDA has {in_cuda}"
        for cast, operand in made_from_numbers(unit.hip, name):
            if cast.span and not _is_meant_for_rocm(_origin(operand), value):
                message = (
                    f"{difference}, so on every target a number that was right in CUDA makes a "
                    f"wrong {name}; choose among the named values instead of casting"
                )
                is_constant = _origin(operand).value is not None
                yield report(cast.span, "error" if is_constant else "warning", message)
        zeroed = (one for one in unit.hip.of("InitListExpr") if not one.children)
        for node in (*used_as_numbers(unit.hip, name), *zeroed) if value > in_cuda else ():
            if node.span and node.type.is_named(name) and _assumes_less(node, value):
                message = (
                    f"this uses a {name} as a number, but {difference}, so it goes wrong on every "
                    "target; compare with the named values"
                )
                yield report(node.span, "error", message)


def _origin(value: Node) -> Node:
    """What a variable starts with, or else the value itself."""
    variable = value.bare.target if value.bare.kind == "DeclRefExpr" else None
    return (variable and variable.child("init")) or value


def _is_meant_for_rocm(number: Node, first: int) -> bool:
    return any(
        part.type.is_named(*_ENUMERATIONS)
        or (part.target and "support" in part.target.flags)
        or (first > 0 and 0 <= (part.value or 0) - first < _MOST_MEMBERS)
        for part in number.walk()
    )


def _assumes_less(node: Node, first: int) -> bool:
    value = node.wrapped
    user = value.parent or value
    if user.name in ("==", "!="):
        return any(one.value is not None and one.value < first for one in user.children)
    is_index = user.kind == "ArraySubscriptExpr"
    return is_index or value.type.kind == "bool" or node.kind == "InitListExpr"


def _handle_faults(unit: Unit) -> Results:
    streams = set() if unit.like(".*(SetStream|set_stream)") else _non_blocking_streams(unit)
    for call in unit.hip.of("CallExpr"):
        wanted = next((_HANDLES[start] for start in _HANDLES if call.name.startswith(start)), None)
        handle = call.arguments[0].bare if wanted and call.arguments else None
        given = handle and next((one for one in handle.type.aliases if one in _ANY_HANDLE), None)
        if not wanted or not handle or not handle.span or not given:
            continue
        if given not in wanted:
            message = (
                f"{call.name} needs a {wanted[0]}, not a {given}; many of these are void pointers, "
                "so it may compile and then fail on every target; create its own handle"
            )
            yield report(handle.span, "error", message)
        if streams and handle.target and handle.target.kind == "VarDecl":
            yield from _wrong_stream(call, handle.target, streams)
    for token in unit.named("hipfftHandle", "cufftHandle"):
        value = token.next.next.next
        is_number = value.text == "-" or (value.kind == "number" and value.text != "0")
        if token.next.next.text == "=" and is_number:
            message = "cufftHandle is an int and hipfftHandle a pointer; use nullptr for no plan"
            yield report(value, "error", f"this does not compile for any target: {message}")


def _wrong_stream(call: Node, handle: Node, streams: set[Node]) -> Results:
    """Work on a fresh handle's null stream, right after work on a stream that ignores it."""
    busy = None
    for node in takewhile(lambda one: one is not call, (handle.function or call).walk()):
        if node.kind in CALLS and _WAITS.fullmatch(node.name):
            busy = None
        elif node.role == "configuration" or (node.kind in CALLS and node.name.endswith("Async")):
            busy = next((one.bare for one in node.arguments if one.bare.target in streams), busy)
    if busy and busy.token and call.span and not _NO_WORK.search(call.name):
        message = (
            f"{call.name} runs on the null stream, which does not wait for the work on {busy.name} "
            f"(line {busy.token.line}), so on any target it may read unfinished data; give the "
            "handle that stream with the library's SetStream"
        )
        yield report(call.span, "warning", message)


def _non_blocking_streams(unit: Unit) -> set[Node]:
    calls = unit.hip.calls("hipStreamCreateWithFlags", "hipStreamCreateWithPriority")
    made = (call.arguments[0] for call in calls if call.arguments[1:] and call.arguments[1].value)
    return {node.target for address in made for node in address.walk() if node.target}


def _random_numbers(unit: Unit) -> Results:
    starts = unit.like("(cu|hip)randCreateGenerator(Host)?$") * bool(unit.like(".*RAND_RNG_PSEUDO"))
    starts += unit.like("(cu|hip)rand_init$") * (not unit.like(".*rand.*Sobol"))
    for token in (token for file in unit.files for token in file.named(*starts)[:1]):
        message = (
            "hipRAND gives other pseudo-random numbers than cuRAND for the same seed, on every "
            "target; compare results statistically, and regenerate any stored ones"
        )
        yield fault(token, message, "warning")
    for call in unit.calls("fread", "fwrite"):
        if re.search(r"\b(cu|hip)randState", call.span.text):
            message = "hipRAND's states have another layout than cuRAND's on every target"
            yield fault(call.name, f"{message}; files of states do not carry over", "warning")
