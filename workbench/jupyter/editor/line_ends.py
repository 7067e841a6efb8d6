"""Give a file its own line ends back. Jupyter saves every line with the same one."""

import re
from collections import Counter
from difflib import SequenceMatcher
from itertools import zip_longest

_LINE_END = re.compile(r"\r\n|\r|\n")


def with_line_ends_of(old: str, new: str) -> str:
    """`new`, whose unchanged lines end as they do in `old`, and the others as most do there."""
    old_ends, new_ends = _LINE_END.findall(old), _LINE_END.findall(new)
    if not old_ends or len({*old_ends, *new_ends}) == 1:
        return new
    lines = _LINE_END.split(new)
    ends = [Counter(old_ends).most_common(1)[0][0]] * len(new_ends)
    matcher = SequenceMatcher(None, _LINE_END.split(old)[:-1], lines[:-1])
    for source, target, size in matcher.get_matching_blocks():
        ends[target : target + size] = old_ends[source : source + size]
    return "".join(line + end for line, end in zip_longest(lines, ends, fillvalue=""))
