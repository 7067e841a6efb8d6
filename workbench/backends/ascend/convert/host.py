"""Host code: CUDA's runtime calls as acl calls."""

import re
from collections.abc import Iterator

from workbench.convert import facts
from workbench.convert.rule import Change, Report, after, replace, report
from workbench.convert.unit import Unit
from workbench.libraries.table import library_of_name
from workbench.source.syntax import Call, call_at, functions, launches
from workbench.source.tokens import SourceFile, Span, Token, span

_RENAMES = {
    "cudaError_t": "aclError",
    "cudaError": "aclError",
    "cudaSuccess": "ACL_SUCCESS",
    "cudaStream_t": "aclrtStream",
    "cudaEvent_t": "aclrtEvent",
    "cudaMemcpyKind": "aclrtMemcpyKind",
    "cudaMemcpyHostToHost": "ACL_MEMCPY_HOST_TO_HOST",
    "cudaMemcpyHostToDevice": "ACL_MEMCPY_HOST_TO_DEVICE",
    "cudaMemcpyDeviceToHost": "ACL_MEMCPY_DEVICE_TO_HOST",
    "cudaMemcpyDeviceToDevice": "ACL_MEMCPY_DEVICE_TO_DEVICE",
    "cudaFree": "aclrtFree",
    "cudaFreeHost": "aclrtFreeHost",
    "cudaSetDevice": "aclrtSetDevice",
    "cudaGetDevice": "aclrtGetDevice",
    "cudaDeviceSynchronize": "aclrtSynchronizeDevice",
    "cudaDeviceReset": "aclrtSynchronizeDevice",
    "cudaStreamCreate": "aclrtCreateStream",
    "cudaStreamDestroy": "aclrtDestroyStream",
    "cudaStreamSynchronize": "aclrtSynchronizeStream",
    "cudaEventCreate": "aclrtCreateEvent",
    "cudaEventDestroy": "aclrtDestroyEvent",
    "cudaEventSynchronize": "aclrtSynchronizeEvent",
    "cudaEventElapsedTime": "aclrtEventElapsedTime",
    "cudaGetErrorString": "ascend_compat::ErrorString",
    "cudaGetErrorName": "ascend_compat::ErrorString",
    "dim3": "ascend_compat::Size3",
    "__half": "half",
    "__nv_bfloat16": "bfloat16_t",
    "nv_bfloat16": "bfloat16_t",
    "__float2half": "static_cast<half>",
    "__float2half_rn": "static_cast<half>",
    "__double2half": "static_cast<half>",
    "__half2float": "static_cast<float>",
    "__float2bfloat16": "static_cast<bfloat16_t>",
    "__float2bfloat16_rn": "static_cast<bfloat16_t>",
    "__bfloat162float": "static_cast<float>",
    "__forceinline__": "inline",
}
_BLAS = facts.groups("ascend_names")
"""Their counterparts are in ascend_compat/blas.h."""
_RENAMES |= {name: f"ascend_compat::{new}" for name, new in _BLAS.items()}
_RENAMES |= facts.table("ascend_statuses")
CUBE_NAMES = {name: f"{name}_" for name in ("matmul", "matmul_tiling", "TCubeTiling")}
"""The vendor's headers for the cube unit declare these globally."""
# Numbers stand for the call's arguments; a stream that is left out is the default one.
_CALLS = {
    "cudaMalloc": "aclrtMalloc({0*}, {1}, ACL_MEM_MALLOC_HUGE_FIRST)",
    "cudaMallocHost": "aclrtMallocHost({0*}, {1})",
    "cudaHostAlloc": "aclrtMallocHost({0*}, {1})",
    "cudaMemcpy": "aclrtMemcpy({0}, {2}, {1}, {2}, {3})",
    "cudaMemcpyAsync": "aclrtMemcpyAsync({0}, {2}, {1}, {2}, {3}, {4})",
    "cudaMemset": "aclrtMemset({0}, {2}, {1}, {2})",
    "cudaMemsetAsync": "aclrtMemsetAsync({0}, {2}, {1}, {2}, {3})",
    "cudaEventRecord": "aclrtRecordEvent({0}, {1})",
    "cudaStreamCreateWithFlags": "aclrtCreateStream({0})",
    "cudaGetDeviceCount": "aclrtGetDeviceCount((uint32_t*)({0}))",
    "cudaGetLastError": "aclError(ACL_SUCCESS)",
    "cudaPeekAtLastError": "aclError(ACL_SUCCESS)",
}
_ADVICE = {
    "cudaMallocManaged": "; allocate with cudaMalloc, and copy with cudaMemcpy",
    "cudaMemcpyDefault": "; name the direction",
}
_CUDA_NAME = re.compile(
    r"thrust|cub|__(?:constant|managed)__|CUDA_(?:SUCCESS|[RC]_\d\w+)"
    r"|__(?:half|bfloat16|ushort)_as_\w+"
)
_RESERVED = (
    "grid",
    "block",
    "stream",
    "tiling",
    "cores",
    "size",
    "shape",
    "dtype",
    "results",
    "guard",
    "workspace",
    "cubeTiling",
)
_KERNEL_QUALIFIERS = ("__global__", "__launch_bounds__")
LAUNCHER_PARAMETERS = "ascend_compat::Size3 grid, ascend_compat::Size3 block, aclrtStream stream"


def free_name(parameter: str) -> str:
    """A parameter makes way for the names that the host function, or an operator, needs."""
    return re.sub(rf"^({'|'.join(_RESERVED)})\b", r"\1_", parameter)


def renamed(text: str) -> str:
    """A type's spelling, with Ascend C's names."""
    return re.sub(r"\w+", lambda word: _RENAMES.get(word[0], word[0]), text)


def uses_blas(unit: Unit) -> bool:
    return any(not _BLAS.keys().isdisjoint(file.names) for file in unit.files)


def make_way_for_cube(file: SourceFile, kernels: set[str], *, everywhere: bool) -> Iterator[Change]:
    """A kernel with such a name is renamed in any port, and all else only where it must be."""
    for name, new in CUBE_NAMES.items():
        for token in file.names.get(name, ()) if everywhere or name in kernels else ():
            if not (token.directive and token.directive.name == "include"):
                yield replace(token, new, reason=f"Ascend C has its own {name}.", priority=-1)


def host_changes(unit: Unit, file: SourceFile) -> Iterator[Change | Report]:
    for directive in file.directives:
        header = directive.header or ""
        is_cudas = header in facts.table("ascend_headers") or re.fullmatch(r"device_\w+\.h", header)
        if is_cudas and directive not in unit.sources.included:
            yield replace(
                Span(file, directive.hash.start, directive.end),
                reason="The acl headers take its place.",
            )
    for name, tokens in file.names.items():
        if (
            name in _RENAMES
            or name in _CALLS
            or name in ("min", "max")
            or _CUDA_NAME.fullmatch(name)
            or library_of_name(name)
        ):
            for token in tokens:
                if not (
                    token.directive and token.directive.name == "include"
                ) and not unit.is_users(token):
                    yield from _name_change(unit, token)
    for function in functions(file):
        if function.name.text == "main":
            opening = function.body.tokens[0]
            indent = file.indent(opening.next) if opening.next.line > opening.line else None
            start = " " if indent is None else f"\n{indent}"
            reason = "acl needs the device set up; CUDA does that by itself."
            yield replace(
                after(opening), f"{start}static ascend_compat::Device aclDevice;", reason=reason
            )


def _name_change(unit: Unit, token: Token) -> Iterator[Change | Report]:
    name, call = token.text, call_at(token)
    if name in ("min", "max"):
        is_plain = (
            call and token.previous.text not in ("::", ".", "->") and not call.template_arguments
        )
        if is_plain:
            yield replace(
                token, f"ascend_compat::{name.title()}", reason=f"Only CUDA has a global {name}."
            )
    elif name in _RENAMES:
        yield replace(
            token, _RENAMES[name], reason=f"{name} is {_RENAMES[name]} here.", priority=-1
        )
    elif name in _CALLS and call:
        yield from _call_change(call)
    elif (token.file is unit.main or not token.branch) and not unit.is_inactive(token):
        message = f"{name} has no counterpart in the conversion to Ascend C{_ADVICE.get(name, '')}"
        yield report(token, "error", message, unless_edited=True)


def _call_change(call: Call) -> Iterator[Change | Report]:
    pattern, arguments = _CALLS[call.name.text], call.arguments
    parts: list[str | Span] = []
    for number, piece in enumerate(re.split(r"\{(\d\*?)\}", pattern)):
        argument = (
            arguments[int(piece[0])] if number % 2 and int(piece[0]) < len(arguments) else None
        )
        if not argument:
            parts.append("nullptr" if number % 2 else piece)
        elif piece.endswith("*") and "void" not in argument.text:
            is_simple = argument.text.startswith("&")
            parts += ("(void**)", argument) if is_simple else ("(void**)(", argument, ")")
        else:
            parts.append(argument)
    if (
        pattern.count("{2}") > 1
        and len(arguments) > 2
        and re.search(r"\+\+|--|[^=!<>]=[^=]", arguments[2].text)
    ):
        yield report(
            arguments[2],
            "error",
            "this size has a side effect, and acl takes it twice; put it in a variable first",
        )
    yield replace(
        call.span, *parts, reason=f"{call.name.text} becomes {pattern.partition('(')[0]}."
    )


def launch_changes(file: SourceFile, kernels: set[str]) -> Iterator[Change]:
    """Each converted kernel has a host function of its name, which launches it."""
    for launch in launches(file):
        opening = launch.closing.tokens[-1].next
        if (
            launch.kernel.text not in kernels
            or opening.text != "("
            or len(launch.configuration) < 2
        ):
            continue
        grid, block, *rest = launch.configuration
        stream = rest[1] if len(rest) > 1 else "nullptr"
        end = ", " if launch.arguments else ""
        reason = "The launch goes through the host function that works out the tiling."
        yield replace(
            span(launch.opening, opening), "(", grid, ", ", block, ", ", stream, end, reason=reason
        )


def as_launcher(name: Token, first: Token) -> Iterator[Change]:
    """Make the head of a kernel, from `first` on, that of its host function."""
    reason = "The kernel's name now belongs to the host function that launches it."
    for token in span(first, name).tokens:
        if token.text in _KERNEL_QUALIFIERS:
            last = token.next.partner if token.next.text == "(" and token.next.partner else token
            yield replace(Span(token.file, token.start, last.next.start), reason=reason)
    call = call_at(name)
    if call:
        yield replace(
            after(call.opening),
            LAUNCHER_PARAMETERS + (", " if call.arguments else ""),
            reason=reason,
        )
        for argument in call.arguments:
            for token in argument.tokens:
                if token.text in _RESERVED:
                    yield replace(
                        token, f"{token.text}_", reason="The host function needs this name."
                    )
