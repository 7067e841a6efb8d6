"""The printed number that says which host thread took a piece of work.

It changes from run to run, on lines that also change places. Its label is the text before it.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

_INTEGER = re.compile(r"(?<![\w.])\d+(?!\w|\.\d)")
_MOST_INTEGERS = 8
_MOST_LINES = 4


def moving_labels(base: Sequence[str], varied: Sequence[str]) -> Iterator[str]:
    """The labels whose integer alone tells lines of one run from those of another."""
    ours, theirs = Counter(base) - Counter(varied), Counter(varied) - Counter(base)
    labels = (label for line in islice(ours, _MOST_LINES) for label in _integers(line))
    for label in dict.fromkeys(labels):
        one, other = (
            [line for line in lines.elements() if label in _integers(line)]
            for lines in (ours, theirs)
        )
        if sorted(zeroed(one, label)) == sorted(zeroed(other, label)):
            yield label


def zeroed(lines: Iterable[str], label: str) -> list[str]:
    """`lines` with 0 for the integer that follows `label`."""
    places = ((line, _integers(line).get(label)) for line in lines)
    return [f"{line[: at.start()]}0{line[at.end() :]}" if at else line for line, at in places]


def _integers(line: str) -> dict[str, re.Match[str]]:
    found = islice(_INTEGER.finditer(line), _MOST_INTEGERS)
    return {_INTEGER.sub("#", line[: at.start()]): at for at in found}
