import re
from collections.abc import Iterator

from workbench.convert.rule import Result, report, rule
from workbench.convert.unit import Unit

_SYNTAX = re.compile(r"expected (?:'[;)\]}]'|expression)|unterminated|extraneous|missing terminat")
_UNKNOWN_TYPES = re.compile(r"file not found|unknown type name|no (?:template|type) named")


@rule("syntax-errors", "report")
def syntax_errors(unit: Unit) -> Iterator[Result]:
    """Reports the first syntax error, since the checks that need a tree miss what follows it.

    ## Why
    A file that does not parse would otherwise pass as one with nothing to report. The rule takes a
    parse, so it runs in `workbench check`, or with the setting `thorough`. It is silent where a
    header or a type is unknown, which makes sound code read as broken. `workbench compile` gives
    all of the compiler's errors.

    ## Example
    ```cpp
    int lane = threadIdx.x % 32
    ```
    gets a warning that quotes the compiler: `expected ';' at end of declaration`.
    """
    if not unit.settings.thorough or not unit.main.tokens:
        return
    lines_at_fault = set()
    for place, message in unit.tree.errors:
        if _UNKNOWN_TYPES.search(message):
            return
        line = place and (place.file, place.file.position(place.start)[0])
        if place and _SYNTAX.match(message) and line not in lines_at_fault:
            way = "so the checks may miss faults; `workbench compile` gives all the errors"
            yield report(place, "warning", f"this does not parse ({message}), {way}")
            return
        lines_at_fault.add(line)
