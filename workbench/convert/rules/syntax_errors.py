import re
from collections.abc import Iterator

from workbench.convert.language.damage import lone_brackets, may_not_parse, sure_damage
from workbench.convert.rule import Result, report, rule
from workbench.convert.unit import Unit
from workbench.source.tokens import Where

_SYNTAX = re.compile(
    r"expected (?:'[;)\]}]'|expression|unqualified-id)|unterminated|extraneous|missing terminat"
)
_UNKNOWN_TYPES = re.compile(r"file not found|unknown type name|no (?:template|type) named")


@rule("syntax-errors", "report")
def syntax_errors(unit: Unit) -> Iterator[Result]:
    """Reports the first syntax error, since the rules that need a tree miss what follows it.

    ## Why
    A file that does not parse would otherwise pass as one with nothing to report. The rule takes a
    parse. `workbench check` always makes it; `workbench convert` does where the tokens show a sign
    of damage, such as a lone bracket or a statement with no `;`. An unknown header or type makes
    sound code read as broken, so after one the rule reports only lone brackets, and comments and
    conditionals with no end. `workbench compile` gives all of the compiler's errors.

    ## Example
    ```cpp
    int lane = threadIdx.x % 32
    ```
    gets a warning that quotes the compiler: `expected ';' at end of declaration`.
    """
    if not (unit.settings.thorough and unit.main.tokens) and not may_not_parse(unit):
        return
    if found := next(_faults(unit), None):
        way = "so the rules may miss something; `workbench compile` gives all the errors"
        yield report(found[0], "warning", f"this does not parse ({found[1]}), {way}")


def _faults(unit: Unit) -> Iterator[tuple[Where, str]]:
    for file in unit.files:
        yield from sure_damage(unit, file)
    lines_at_fault = set()
    for place, message in unit.tree.errors:
        if _UNKNOWN_TYPES.search(message):
            break
        line = place and (place.file, place.file.position(place.start)[0])
        if place and _SYNTAX.match(message) and line not in lines_at_fault:
            yield place, message
        lines_at_fault.add(line)
    lone = [bracket for file in unit.all_files for bracket in lone_brackets(file)]
    if len(lone) % 2 and unit.tree.errors and not any(t.directive or t.branch for t in lone):
        yield lone[-1], f"this {lone[-1].text} has no partner"
