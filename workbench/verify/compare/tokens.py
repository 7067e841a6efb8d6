"""Lines of output as words and numbers."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

_NUMBER = r"""
    (?:(?<![\w.])[-+])?
    (?: 0[xX][0-9a-fA-F]+ (?:\.[0-9a-fA-F]*)? (?:[pP][-+]?\d+)?
      | (?:\d+\.\d*|\.\d+) (?:[eE][-+]?\d+)?
      | \d+ (?:[eE][-+]\d+)?
      | (?i:nan|inf(?:inity)?)\b )
"""
_TOKEN = re.compile(rf"{_NUMBER} | [A-Za-z_]\w* | \S", re.VERBOSE | re.ASCII)
_WHOLE_NUMBER = re.compile(_NUMBER, re.VERBOSE | re.ASCII)
_INTEGER = re.compile(r"[-+]?(?:\d+|0[xX][0-9a-fA-F]+)")
_MOST_ALIGNED = 2000

Change = tuple[range, range]


def tokens(line: str) -> list[str]:
    return _TOKEN.findall(line)


def shape(line: str) -> str:
    """The line without its numbers."""
    return " ".join("#" if is_number(token) else token for token in tokens(line))


def is_number(token: str) -> bool:
    return bool(_WHOLE_NUMBER.fullmatch(token))


def is_integer(token: str) -> bool:
    return bool(_INTEGER.fullmatch(token))


def value(number: str) -> float:
    try:
        return float.fromhex(number) if "x" in number.lower() else float(number)
    except OverflowError:
        return float("inf")


def last_digit(number: str) -> float:
    """The value of one in the last decimal place that was printed."""
    found = re.fullmatch(r"[-+]?\d*\.(\d*)(?:[eE]([-+]?\d{1,3}))?", number)
    return float(f"1e{int(found[2] or 0) - len(found[1])}") if found else 0.0


def changes(first: Sequence[str], second: Sequence[str]) -> Iterator[Change]:
    """The ranges in which two sequences differ. Items that correspond come one by one."""
    if len(first) == len(second):
        blocks = [(0, len(first), 0, len(second))]
    else:
        blocks = _aligned(first, second)
    for start, end, other_start, other_end in blocks:
        if end - start != other_end - other_start:
            yield range(start, end), range(other_start, other_end)
            continue
        for one, other in zip(range(start, end), range(other_start, other_end), strict=True):
            if first[one] != second[other]:
                yield range(one, one + 1), range(other, other + 1)


def _aligned(first: Sequence[str], second: Sequence[str]) -> list[tuple[int, int, int, int]]:
    """Blocks that cover both sequences. Numbers align with numbers, whatever their values."""
    shapes = [[shape(item) for item in items] for items in (first, second)]
    shortest = min(len(first), len(second))
    head = next((n for n in range(shortest) if shapes[0][n] != shapes[1][n]), shortest)
    left = shortest - head
    tail = next((n for n in range(left) if shapes[0][-1 - n] != shapes[1][-1 - n]), left)
    ends = len(first) - tail, len(second) - tail
    if max(ends) - head > _MOST_ALIGNED:
        middle = [(head, ends[0], head, ends[1])]
    else:
        matcher = SequenceMatcher(None, shapes[0][head : ends[0]], shapes[1][head : ends[1]], False)
        middle = [
            (a + head, b + head, c + head, d + head) for _, a, b, c, d in matcher.get_opcodes()
        ]
    return [(0, head, 0, head), *middle, (ends[0], len(first), ends[1], len(second))]


def paired_lines(
    first: Sequence[str], second: Sequence[str]
) -> Iterator[tuple[int | None, int | None]]:
    """The indices of the lines that differ. A line with no counterpart is paired with None."""
    for ours, theirs in changes(first, second):
        if len(ours) == len(theirs):
            yield from zip(ours, theirs, strict=True)
            continue
        left = list(theirs)
        for index in ours:
            similar = (other for other in left[:20] if are_similar(first[index], second[other]))
            other = next(similar, None)
            if other is not None:
                left.remove(other)
            yield index, other
        yield from ((None, other) for other in left)


def are_similar(first: str, second: str) -> bool:
    ours, theirs = (shape(line).split()[:100] for line in (first, second))
    return SequenceMatcher(None, ours, theirs, autojunk=False).ratio() >= 0.6
