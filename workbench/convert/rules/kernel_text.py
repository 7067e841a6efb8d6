import re

from workbench.convert.model import Conversion
from workbench.convert.rule import (
    Change,
    Replacement,
    Results,
    Unit,
    When,
    fault,
    replacement,
    report,
    require,
    rule,
    supply,
)
from workbench.findings import Severity
from workbench.libraries.support import AS_TEXT, FOLDER
from workbench.source.strings import Literal, literals

_CALLS = ("CreateProgram", "CompileProgram", "GetProgramLogSize", "GetProgramLog")
_FUNCTION = re.compile(r"\b__(?:global|device)__\b[^;{}]*\{")
_FETCH = re.compile(r"\b(?:tex|surf)(?:[123]D|Cubemap)")
_DEFINE = re.compile(r"(?:-D ?|--define-macro=)(\w+(?:=.+)?)")
_INCLUDE = re.compile(r"\s*#\s*(?:include|pragma)\b.*\s*")
# The text may use macros and headers that it gets only when the program runs.
_UNSURE = ("syntax-errors", "compile-errors", "missing-header")


@rule("kernel-text", "safe", triggers={f"nvrtc{name}" for name in _CALLS})
def kernel_text(unit: Unit) -> Results:
    """Converts the kernels that a program compiles with NVRTC, and NVRTC's options.

    ## Why
    A kernel in a string has the same trouble with warps as any other. In a file that calls NVRTC,
    each string literal that holds whole device functions is converted as a source would be, and
    gets the same findings.

    hipRTC takes clang's options, and does not know the port's support headers. The calls go through
    a header that translates the options, and that builds the support headers into your program.
    The kernel is compiled for the current device, whichever architecture the options name.

    Text that the program reads or puts together as it runs cannot be converted. It gets CUDA's
    warp functions, `warpSize` and `__CUDA_ARCH__` as macros. Anything else that HIP lacks shows in
    the compiler's log.

    ## Example
    ```diff
    -const char* text = "__global__ void k(int* n) { *n = warpSize; }";
    -auto status = nvrtcCreateProgram(&program, text, "k.cu", 0, nullptr, nullptr);
    +const char* text = "__global__ void k(int* n) { *n = cuda_compat::warp_size; }";
    +auto status = cuda_compat::rtc::CreateProgram(&program, text, "k.cu", 0, nullptr, nullptr);
    ```
    """
    calls = unit.code_uses(*(f"nvrtc{name}" for name in _CALLS))
    if unit.is_c:
        message = "kernel text and NVRTC's options are converted only in C++; compile this as C++"
        yield from (fault(token, message) for token in calls[:1])
        return
    for token in calls:
        name, reason = token.text.replace("nvrtc", "rtc::"), "hipRTC has other options and headers."
        yield supply(token, name, reason, f"{AS_TEXT}/rtc_names.h")
    every = [literal for file in unit.files for literal in literals(file)]
    defines = [found[1] for literal in every if (found := _DEFINE.fullmatch(literal.text))]
    whole = [literal for literal in every if _is_whole(literal.text)]
    for literal in whole:
        yield from _moved(unit.convert_text(literal.text, defines), literal)
    for token in unit.code_uses("cudaCreateTextureObject", "cudaCreateSurfaceObject")[:1]:
        if not whole or any(_FETCH.search(literal.text) for literal in every):
            message = (
                "kernels that are compiled at run time cannot read the port's software textures; "
                "if they use this one, pass --disable software-textures"
            )
            severity: Severity = "error" if whole else "warning"
            yield fault(token, message, severity, when=When(on=("software-textures",)))
    for token in unit.code_uses("nvrtcCreateProgram")[:1] if not whole else ():
        message = (
            "no string literal here holds a whole kernel, so its text is neither converted nor "
            "checked; only its warp functions keep CUDA's meaning"
        )
        yield fault(token, message, "warning")


def _is_whole(text: str) -> bool:
    return bool(_FUNCTION.search(text)) and text.count("{") == text.count("}")


def _moved(conversion: Conversion, literal: Literal) -> Results:
    """The conversion of a literal's text, as changes to the literal."""
    port = conversion.main
    changes: dict[tuple[str, str], list[Replacement]] = {}
    for edit in port.edits:
        new = port.converted[edit.output_start : edit.output_end]
        # hipRTC is given the support headers, so the text keeps its lines.
        is_added_line = edit.source_start == edit.source_end and _INCLUDE.fullmatch(new)
        if not is_added_line and edit.rule != "local-headers":
            where = literal.span(edit.source_start, edit.source_end)
            change = replacement(where, literal.spell(new))
            changes.setdefault((edit.id, edit.reason), []).append(change)
    for (_, reason), replacements in changes.items():
        yield Change(tuple(replacements), f"In this kernel's text: {reason}")
    for header in conversion.support_headers:
        reason = "The kernel's text needs this header when it is compiled."
        yield require(literal.token, header.replace(FOLDER, AS_TEXT), reason)
    lines = [0, *(found.end() for found in re.finditer("\n", literal.text))]
    for found in conversion.findings:
        if found.path == port.path and found.rule not in _UNSURE:
            at = min(lines[found.line - 1] + found.column - 1, len(literal.text) - 1)
            message = f"in this kernel's text, {found.message} ({found.rule})"
            yield report(literal.span(at, at + 1), found.severity, message)
