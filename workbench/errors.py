"""Errors that users see as a message, never as a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class WorkbenchError(Exception):
    """Wrong usage, unreadable input or a broken set-up. The message names the cause."""

    exit_status = 2

    def _render_traceback_(self) -> list[str]:
        """Make IPython show the message alone."""
        return [str(self)]


def unknown_name(kind: str, name: str, known: Iterable[str]) -> WorkbenchError:
    """The error for a misspelt name, with the nearest known one."""
    names = list(known)
    nearest = get_close_matches(name.lower(), names, n=1, cutoff=0)
    hint = f"; did you mean '{nearest[0]}'? Known: {', '.join(names)}" if nearest else ""
    return WorkbenchError(f"unknown {kind} '{name}'{hint}")
