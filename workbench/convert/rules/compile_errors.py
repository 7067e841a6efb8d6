from itertools import islice

from workbench.convert.language.faults import cuda_errors, is_clash, is_missing_header, line_of
from workbench.convert.rule import Report, Results, Unit, rule
from workbench.findings import Severity

_MOST = 20


@rule("compile-errors", "report")
def compile_errors(unit: Unit) -> Results:
    """Reports the lines that compile as CUDA but not as HIP.

    ## Why
    Every port is parsed before it is written. An error that the CUDA does not have, and that no
    other rule explains, is reported on the line that it comes from, in the compiler's words. It is
    a warning if the CUDA has errors elsewhere, since those may be its cause. A file gets at most
    20. The parse uses the rules that are on by default.

    ## Example
    ```cpp
    int index(cufftHandle plan) { return plan + 1; }
    ```
    gets an error, since HIP's plan is a pointer.
    """
    if not unit.passes.failure and (failure := unit.hip.failure):
        yield Report(unit.start, "error", f"{failure}, so the port is not checked")
    if unit.cuda.is_empty or any(map(is_missing_header, unit.hip.errors)):
        return
    broken = set(map(line_of, cuda_errors(unit)))
    severity: Severity = "warning" if broken and unit.is_cuda else "error"
    broken |= {line_of(error) for error in unit.hip.errors if is_clash(error)}
    by_line = {line_of(error): error for error in reversed(unit.hip.errors)}
    for line in islice((line for line in reversed(by_line) if line not in broken), _MOST):
        error = by_line[line]
        where = error.users_place or unit.start
        places = (where, *(part.spelled for part in (error, *error.notes) if part.spelled))
        why = (note.message.partition("not viable: ")[2] for note in error.notes)
        words = filter(None, ("this does not compile as HIP", error.message, next(why, "")))
        yield Report(where, severity, ": ".join(words), unless_reported=places)
