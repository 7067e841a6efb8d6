import re

from workbench.convert.rule import BOTH, Change, Replacement, Results, Unit, mend, replacement, rule
from workbench.source.syntax import launches
from workbench.source.tokens import Span

_MAY_BE_SPACED = re.compile(r"<<[\s\\]+[</]|>>[\s\\]+[>/]|>\s+>>|<</\*|>>/\*")


@rule("spaced-chevrons", "safe", reads=BOTH)
def spaced_chevrons(unit: Unit) -> Results:
    """Joins the chevrons of a launch that is written as `<< <` and `>> >`.

    ## Why
    Visual Studio's formatter splits them. nvcc accepts that, and clang does not.

    ## Example
    ```diff
    -fill << <1, 4 >> > (data);
    +fill <<<1, 4 >>> (data);
    ```
    """
    for file in unit.files:
        for launch in launches(file) if _MAY_BE_SPACED.search(file.text) else ():
            spaced = [part for part in (launch.opening, launch.closing) if len(part.text) > 3]
            if spaced:
                reason = "Clang needs the chevrons of a launch written together."
                change = Change(tuple(map(_joined, spaced)), reason)
                yield mend(unit, change, spaced[0], "Write <<< and >>>.")


def _joined(chevrons: Span) -> Replacement:
    """Comments between the chevrons move inside the launch's configuration."""
    first, last = chevrons.tokens[0], chevrons.tokens[-1]
    between = Span(chevrons.file, first.end, last.start)
    kept = [between] if "/" in between.text and not between.tokens else []
    if first.text[0] == "<":
        return replacement(chevrons, "<<<", *kept)
    return replacement(chevrons, *kept, ">>>")
