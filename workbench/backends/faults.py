"""The faults that a run found: where they are in the user's files, and which are silenced."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from workbench.checkers import checker_ids
from workbench.errors import WorkbenchError
from workbench.findings import Finding
from workbench.settings import Settings

Locate = Callable[[Finding], Finding]
Place = tuple[str, int]

_PLACE = re.compile(r"(?<![\w./])(/[^:\n]+):(\d+)")
"""A race names its other access in its message."""


def unmoved(finding: Finding) -> Finding:
    return finding


def located(fault: Finding, locate: Locate) -> Finding:
    """`fault`, with its own place and those in its message moved by `locate`."""

    def moved(place: re.Match[str]) -> str:
        found = locate(replace(fault, path=place[1], line=int(place[2]), column=1))
        return f"{found.path}:{found.line}"

    return locate(replace(fault, message=_PLACE.sub(moved, fault.message)))


def places_of(fault: Finding, locate: Locate = unmoved) -> list[Place]:
    """Its own place, and then those that its message names."""
    named = ((path, int(line)) for path, line in _PLACE.findall(fault.message))
    moved = (
        locate(replace(fault, path=path, line=line))
        for path, line in ((fault.path, fault.line), *named)
    )
    return [(str(Path(one.path).resolve()), one.line) for one in moved]


def split_silenced(
    faults: Iterable[Finding], settings: Settings, locate: Locate = unmoved
) -> tuple[tuple[Finding, ...], tuple[Finding, ...]]:
    """Those that count, and those that `disable` or a comment on one of their lines silences."""
    kept: list[Finding] = []
    silenced: list[Finding] = []
    for fault in faults:
        is_silent = fault.rule in checker_ids() and (
            fault.rule in settings.disable
            or any(_has_comment(*place, fault.rule) for place in places_of(fault, locate))
        )
        (silenced if is_silent else kept).append(fault)
    return tuple(kept), tuple(silenced)


def _has_comment(path: str, line: int, rule: str) -> bool:
    from workbench.source.includes import read_tokens  # A run with no fault reads no source.
    from workbench.source.silencing import is_silenced

    try:
        return is_silenced(read_tokens(Path(path)), line, rule)
    except WorkbenchError:
        return False
