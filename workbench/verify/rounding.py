"""Tell whether a mismatch has grown out of rounding, and where that rounding first shows."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from workbench.backends.trace import Trace
from workbench.source.syntax import Function
from workbench.source.tokens import Token
from workbench.verify.coverage import Code
from workbench.wording import abridged

# The last bits of these are each vendor's own. Division and square roots are exact.
_INEXACT = re.compile(
    r"(?:__|h2?)?(?:a?(?:sin|cos|tan)(?:h|pi)?|atan2|sincos(?:pi)?|exp(?:2|10|m1)?|log(?:2|10|1p)?"
    r"|pow|rsqrt|r?cbrt|r?hypot|erf(?:c|cx|inv|cinv)?|[lt]gamma|normcdf(?:inv)?|fdivide)f?"
)


def source_of_rounding(kernel: str, code: Code, trace: Trace) -> str:
    """Why `kernel` may round differently from the same inputs."""
    ran = {(Path(path).name, line) for path, line in trace.lines_run}
    places: dict[str, str] = {}
    for token in _tokens_reached(kernel, code):
        place = token.file.path.name, token.file.position(token.start)[0]
        if _INEXACT.fullmatch(token.text) and token.next.text == "(" and place in ran:
            places.setdefault(token.text, "{}:{}".format(*place))
    if not places:
        return "the two sides may fuse its products and group its sums differently"
    calls = abridged([f"{name} at {place}" for name, place in places.items()])
    return f"it calls {calls}, whose last bits differ between CUDA's and ROCm's libraries"


def _tokens_reached(kernel: str, code: Code) -> Iterator[Token]:
    """Those of the kernel, and of every device function that it names, directly or not."""
    unseen: dict[str, list[Function]] = defaultdict(list)
    for function in code.device_functions:
        unseen[function.name.text].append(function)
    reached = unseen.pop(kernel.partition("<")[0].rpartition("::")[2], [])
    for function in reached:
        for token in function.body.tokens:
            reached += unseen.pop(token.text, ())
            yield token
