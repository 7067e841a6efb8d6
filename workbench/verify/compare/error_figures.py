"""Printed measures of a program's own rounding error.

They change by any factor when its results change in the last place.
"""

import re
from collections.abc import Sequence

from workbench.verify.compare.tokens import is_integer, is_number, tokens, value

_MEASURE = re.compile(
    r"err|diff|delta|resid|deviation|discrepanc|(?<![a-z])(?:norm|rmse?|mse|mae|l[12]|linf)\b",
    re.IGNORECASE,
)
_LAST_PLACES = re.compile(r"(?<![a-z])ulps?(?![a-z])|(?<![a-z])p?snr\b", re.IGNORECASE)
_MOST_ROUNDING_ERROR = 0.01
_MOST_ROWS = 100


def names_an_error(words: Sequence[str]) -> bool:
    return bool(_MEASURE.search(" ".join(words)))


def heading(lines: Sequence[str], index: int) -> str:
    """The nearest line above with words and no numbers, as a table has."""
    for line in reversed(lines[max(index - _MOST_ROWS, 0) : index]):
        if not line.strip():
            break
        if re.search("[A-Za-z]", line) and not any(map(is_number, tokens(line))):
            return line
    return ""


def is_error_figure(line: Sequence[str], index: int, port: str, heading: str) -> bool:
    """Whether token `index` measures rounding. A count of wrong results does not."""
    start = max((n + 1 for n in range(index) if line[n] in ",;|"), default=0)
    unit = line[index + 1 : index + 2]
    if _LAST_PLACES.search(" ".join([*line[start:index], *unit, heading])):
        return True
    figures = line[index], port
    is_small = all(abs(value(figure)) <= _MOST_ROUNDING_ERROR for figure in figures)
    return is_small and not all(map(is_integer, figures)) and names_an_error([*line, heading])
