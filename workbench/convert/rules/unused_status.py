from workbench.convert.names import hip_name
from workbench.convert.prologue import includer_at_file_scope, offset_before_code
from workbench.convert.rule import Results, Unit, insert_line, rule
from workbench.source.syntax import call_at
from workbench.source.tokens import Token

_PRAGMA = '#pragma GCC diagnostic ignored "-Wunused-value"  // hipError_t is [[nodiscard]]'
_FOR_GCC = '\n#pragma GCC diagnostic ignored "-Wunused-result"'


@rule("unused-status", "safe")
def unused_status(unit: Unit) -> Results:
    """Keeps the compiler from warning about every call whose status is not checked.

    ## Why
    `hipError_t` is `[[nodiscard]]` and `cudaError_t` is not, so a program that nvcc builds quietly
    would get one warning for each unchecked call. A file with such calls gets one line that turns
    that warning off. Disable this rule to have the compiler list them.

    ## Example
    ```diff
    -void release(float *data) { cudaFree(data); }
    +#pragma GCC diagnostic ignored "-Wunused-value"  // hipError_t is [[nodiscard]]
    +void release(float *data) { hipFree(data); }
    ```
    """
    names = list(filter(hip_name, unit.like("cu(da)?[A-Z]")))
    results = (one.next for one in unit.named("cudaError_t", "cudaError", "CUresult"))
    names += (one.text for one in results if one.kind == "name" and one.next.text == "(")
    classes = (token.next.next for token in unit.named("cub") if token.next.text == "::")
    names += (one.next.next.text for one in classes if one.text.startswith("Device"))
    for file in (one for one in unit.files if any(map(_is_discarded, one.named(*names)))):
        if _PRAGMA not in file.text and includer_at_file_scope(file, unit.sources) is file:
            line = _PRAGMA + _FOR_GCC * (file.suffix not in (".cu", ".cuh"))
            reason = "HIP warns about each status that is not checked, and CUDA does not."
            yield insert_line(file, offset_before_code(file, unit.sources), line, reason)


def _is_discarded(name: Token) -> bool:
    call, previous = call_at(name), name.previous
    if previous.text in ("::", ".", "->"):
        return bool(call and call.closing.next.text == ";")
    is_cast = previous.text == ")" and previous.previous.text == "void"
    starts_statement = previous.text in ("", ";", "{", "}", ")", "else", "do", ":") and not is_cast
    is_macro_start = bool(name.directive and name.directive.body[:1] == [name])
    ends_statement = bool(call and call.closing.next.text in (";", ",", ""))
    return (starts_statement or is_macro_start) and ends_statement
