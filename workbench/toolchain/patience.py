"""The time limit of a user's program. The default one does not cut off a run that gets on."""

import contextlib
import re
import time
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

from workbench.progress import Progress

DEFAULT_SECONDS = 60.0
"""How long a run may go with no progress."""
LONGEST_SECONDS = 3600.0
"""A program that launches kernels for ever makes progress too."""
PROGRAMS_IN_A_SUITE = 10
"""A command that may start any number of programs has the time of this many."""
_LONG_TEMPLATE = re.compile("<.{60,}>")
_SECONDS_BETWEEN_LINES = 10

_shown_by: ContextVar[Progress] = ContextVar("shown_by", default=lambda _: None)


@contextlib.contextmanager
def long_runs_shown_by(progress: Progress) -> Iterator[None]:
    token = _shown_by.set(progress)
    try:
        yield
    finally:
        _shown_by.reset(token)


class Patience:
    """Follows the file in which a run says how far it is. Calling it tells if the run is stuck."""

    def __init__(self, seconds: float, news: Path | None, start_mark: Path | None = None) -> None:
        self._seconds, self._news, self._start_mark = seconds, news, start_mark
        self._text = ""
        self._started = self._changed = self._shown = time.monotonic()

    def __call__(self) -> bool:
        now = time.monotonic()
        if self._start_mark and not self._start_mark.exists():
            self._started = self._changed = self._shown = now
        text = self._news.read_text(errors="replace") if self._news and self._news.exists() else ""
        if text and text != self._text:
            self._text, self._changed = text, now
            if now - self._shown >= _SECONDS_BETWEEN_LINES:
                self._shown = now
                short = _LONG_TEMPLATE.sub("<…>", text)
                _shown_by.get()(f"still running after {now - self._started:.0f} s: {short}")
        return now - self._changed > self._seconds
