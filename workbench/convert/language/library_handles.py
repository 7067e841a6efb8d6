"""Faults with the handles, streams and data of ROCm's libraries. The unit is always HIP."""

import re
from collections.abc import Iterator

from workbench.convert.language.library_facts import HANDLES, REMOVED
from workbench.convert.rule import Report, report
from workbench.convert.rules._usage import variables_of_type
from workbench.convert.unit import Unit
from workbench.convert.warps.variables import Variable, variable_of
from workbench.source.syntax import Call, call_at, function_at, launches
from workbench.source.tokens import Span, Token

_ALL_HANDLES = {name: prefix for prefix, names in HANDLES.items() for name in names}
_NO_WORK = re.compile(r"Create|Destroy|[SG]et[A-Z_]|Plan|[bB]ufferSize|create|destroy|_[sg]et_")
_WAITS = re.compile(r"hip\w*Synchronize|hipStreamWaitEvent")
_GEMM_EX = re.compile(r"hipblasGemm\w*Ex(?:_64)?")
_DATA_TYPE = re.compile(r"HIP(?:BLAS)?_[RC]_\d+\w+")


def handle_faults(unit: Unit) -> Iterator[Report]:
    names = (name for name in unit.names if name.startswith(tuple(HANDLES)))
    for call in filter(None, map(call_at, unit.named(*names))):
        first = call.arguments[0].tokens if call.arguments else []
        is_plain = len(first) == 1 or (len(first) == 2 and first[0].text == "&")
        if is_plain and (handle := variable_of(unit, first[-1])):
            yield from _wrong_handle(call, handle)
            yield from _wrong_stream(unit, call, handle)
    for token in unit.named("hipfftHandle"):
        value = token.next.next.next
        is_number = value.text == "-" or (value.kind == "number" and value.text != "0")
        if token.next.next.text == "=" and is_number:
            message = "cufftHandle is an int and hipfftHandle a pointer; use nullptr for no plan"
            yield report(value, "error", f"this does not compile for any target: {message}")


def texture_faults(unit: Unit) -> Iterator[Report]:
    for token in unit.named(*variables_of_type(unit, "hipTextureObject_t", "hipSurfaceObject_t")):
        if (
            token.next.text in ("&", "|", "^", "<<", ">>", "|=", "&=")
            and token.previous.text != ")"
        ):
            yield report(
                token,
                "error",
                "a texture or surface object is an integer in CUDA and a pointer in HIP, so this "
                "compiles for no target; cast it to unsigned long long and back",
            )


def _wrong_handle(call: Call, handle: Variable) -> Iterator[Report]:
    library = next(prefix for prefix in HANDLES if call.name.text.startswith(prefix))
    given = next((word for word in handle.words if word in _ALL_HANDLES), None)
    is_plan = library == "hipfft" and re.search("Plan|Exec|Destroy|Create", call.name.text)
    if (
        given
        and _ALL_HANDLES[given] != library
        and {library, given[:7]} != {"hipblasLt", "hipblas"}
    ):
        yield report(
            call.arguments[0],
            "error",
            f"{call.name.text} needs a {HANDLES[library][0]}, not a {given}; many of these are "
            "void pointers, so it may compile and then fail on every target; create its own handle",
        )
    elif is_plan and "int" in handle.words:
        message = "cufftHandle is an int, but hipfftHandle is a pointer; declare a hipfftHandle"
        yield report(call.arguments[0], "error", f"this compiles for no target: {message}")


def _wrong_stream(unit: Unit, call: Call, handle: Variable) -> Iterator[Report]:
    """Work on a fresh handle's null stream, right after work on a stream that ignores it."""
    function = function_at(call.name)
    if not function or handle.place != "local" or _NO_WORK.search(call.name.text):
        return
    if handle.words.isdisjoint(_ALL_HANDLES) or not unit.has("hipStreamNonBlocking"):
        return
    if any(re.search("SetStream|set_stream", name) for name in unit.names):
        return
    earlier = Span(call.name.file, function.body.start, call.name.start)
    waited = max((t.start for t in earlier.tokens if _WAITS.fullmatch(t.text)), default=0)
    for stream in _streams_with_work(earlier):
        if stream.start > waited and _is_non_blocking(unit, stream):
            yield report(
                call.name,
                "warning",
                f"{call.name.text} runs on the null stream, which does not wait for the work on "
                f"{stream.text} (line {stream.line}), so on any target it may read unfinished "
                "data; give the handle that stream with the library's SetStream",
            )
            return


def _streams_with_work(code: Span) -> Iterator[Token]:
    for launch in launches(code.file):
        if code.contains(launch.kernel):
            yield from (part.tokens[0] for part in launch.configuration[3:] if part.tokens)
    for token in code.tokens:
        is_launch = token.text == "hipLaunchKernelGGL"
        if (is_launch or token.text.endswith("Async")) and (call := call_at(token)):
            parts = call.arguments[4:5] if is_launch else call.arguments[-1:]
            yield from (part.tokens[0] for part in parts if part.tokens)


def _is_non_blocking(unit: Unit, stream: Token) -> bool:
    creators = unit.named("hipStreamCreateWithFlags", "hipStreamCreateWithPriority")
    words = ({t.text for t in call.span.tokens} for call in filter(None, map(call_at, creators)))
    return any({stream.text, "hipStreamNonBlocking"} <= found for found in words)


def data_faults(unit: Unit) -> Iterator[Report]:
    for token in unit.uses(*REMOVED):
        message = f"ROCm 7 has no {token.text}, so this compiles for no target"
        yield report(token, "error", f"{message}; use {REMOVED[token.text]}")
    for call in filter(None, map(call_at, unit.named(*filter(_GEMM_EX.fullmatch, unit.names)))):
        if len(call.arguments) > 2 and _DATA_TYPE.fullmatch(call.arguments[-2].text):
            yield report(
                call.arguments[-2],
                "error",
                f"cuBLAS also takes a data type as the type to compute in, but {call.name.text} "
                "does not, on any target; pass a HIPBLAS_COMPUTE_ value",
            )
    yield from _random_numbers(unit)


def _random_numbers(unit: Unit) -> Iterator[Report]:
    for file in unit.files:
        is_pseudo = any(name.startswith("HIPRAND_RNG_PSEUDO") for name in file.names)
        sources = file.named("hiprandCreateGenerator", "hiprandCreateGeneratorHost")
        seeded = [] if any("Sobol" in name for name in file.names) else file.named("hiprand_init")
        for token in [*(sources if is_pseudo else []), *seeded][:1]:
            yield report(
                token,
                "warning",
                "hipRAND gives other pseudo-random numbers than cuRAND for the same seed, on every "
                "target; compare results statistically, and regenerate any stored ones",
            )
        for call in filter(None, map(call_at, file.named("fread", "fwrite"))):
            if any(token.text.startswith("hiprandState") for token in call.span.tokens):
                message = "hipRAND's states have another layout than cuRAND's on every target"
                yield report(call.name, "warning", f"{message}; files of states do not carry over")
