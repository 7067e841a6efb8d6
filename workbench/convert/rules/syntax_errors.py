from workbench.convert.language.faults import cuda_errors, is_missing_header, line_of
from workbench.convert.rule import Report, Results, Unit, rule
from workbench.findings import Severity
from workbench.toolchain.passes import FROM_CUDA_13

_HEADERS = (".h", ".hpp", ".hxx", ".cuh", ".inl")
_BEYOND_ANY_HEADER = ("unterminated", "extraneous closing brace", "expected '}'")


@rule("syntax-errors", "report")
def syntax_errors(unit: Unit) -> Results:
    """Says why a file parses only in part.

    ## Why
    The compiler tells the rules what the code means. Where it cannot, names are still converted,
    but types and overloads are not checked. The finding quotes the first error. For a header that
    is converted by itself it is a note, since the header may rely on the files that include it.
    A header that is not found has [a finding of its own](missing-header.md) instead.

    ## Example
    ```cpp
    int lane = threadIdx.x % 32
    ```
    gets a warning that quotes the compiler: `expected ';' at end of declaration`.
    """
    if failure := unit.passes.failure:
        yield Report(unit.start, "error", f"{failure}, so this file is converted only by its names")
    errors = [e for e in cuda_errors(unit) if not any(text in e.message for text in FROM_CUDA_13)]
    if not unit.is_cuda:
        in_cuda = set(map(line_of, errors))
        errors = [one for one in unit.hip.errors if unit.cuda.is_empty or line_of(one) in in_cuda]
    if any(map(is_missing_header, unit.hip.errors)):
        errors = [found for found in errors if found.message.startswith(_BEYOND_ANY_HEADER)]
    if errors:
        first = errors[0]
        where = first.users_place or unit.start
        others = f" and {len(errors) - 1} more" * (len(errors) > 1)
        message = (
            f"this does not parse ({first.message}{others}), so the rules may miss something; "
            "`workbench compile` gives all the errors"
        )
        severity: Severity = "note" if unit.main.suffix in _HEADERS else "warning"
        yield Report(where, severity, message, unless_reported=(where, first.spelled or where))
