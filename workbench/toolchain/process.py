"""Run a child process with limits on time and output. Nothing that it starts outlives the call."""

import codecs
import contextlib
import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from workbench.errors import WorkbenchError
from workbench.toolchain.reaper import end_session, owning_session, start_reaper

MAX_OUTPUT_BYTES = 16 << 20
HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=8388608"}
"""For compilers, which spend up to a tenth of their time on the page faults of a growing heap."""
_POLL_SECONDS = 0.05

Stream = Literal["stdout", "stderr"]
OnOutput = Callable[[Stream, str], None]
Limit = Literal["time", "output"]

_cancel_events: ContextVar[tuple[threading.Event, ...]] = ContextVar("cancel_events", default=())


class Cancelled(WorkbenchError):
    def __init__(self) -> None:
        super().__init__("cancelled")


@contextlib.contextmanager
def cancelled_by(event: threading.Event) -> Iterator[None]:
    """Within this block, setting `event` ends the running process and raises `Cancelled`."""
    token = _cancel_events.set((*_cancel_events.get(), event))
    try:
        yield
    finally:
        _cancel_events.reset(token)


def is_cancelled() -> bool:
    return any(event.is_set() for event in _cancel_events.get())


@dataclass(frozen=True)
class ProcessResult:
    status: int
    """The exit status, or minus the number of the signal that ended the process."""
    stdout: str
    """Bytes that are not UTF-8 are kept as surrogate escapes."""
    stderr: str
    seconds: float
    limit: Limit | None = None
    """The limit at which the process was stopped."""

    @property
    def abnormal_end(self) -> str | None:
        """Why the process did not exit by itself, as the rest of "the program ..."."""
        if self.limit == "time":
            return (
                f"was stopped at the time limit, after {self.seconds:.0f} s; "
                "look for an endless loop, or raise --timeout"
            )
        if self.limit == "output":
            return f"was stopped at the output limit of {MAX_OUTPUT_BYTES >> 20} MiB"
        if self.status < 0:
            return f"crashed: {signal.strsignal(-self.status)} (signal {-self.status})"
        return None


def run_process(
    command: Sequence[str | Path],
    *,
    timeout: float,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: int = subprocess.DEVNULL,
    on_output: OnOutput | None = None,
    is_stuck: Callable[[], bool] = lambda: False,
) -> ProcessResult:
    """Run `command`, with `env` added to the environment."""
    start_reaper()
    start = time.monotonic()
    try:
        child = subprocess.Popen(
            command,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            start_new_session=True,
        )
    except OSError as error:
        raise WorkbenchError(f"cannot start {command[0]}: {error.strerror}") from None
    text: dict[Stream, list[str]] = {"stdout": [], "stderr": []}

    def receive(stream: Stream, chunk: str) -> None:
        text[stream].append(chunk)
        if on_output and chunk:
            on_output(stream, chunk)

    with child, owning_session(child.pid):
        limit = _follow(child, lambda: time.monotonic() > start + timeout or is_stuck(), receive)
    stdout, stderr = "".join(text["stdout"]), "".join(text["stderr"])
    return ProcessResult(child.returncode, stdout, stderr, time.monotonic() - start, limit)


def _follow(
    child: subprocess.Popen[bytes], is_late: Callable[[], bool], receive: OnOutput
) -> Limit | None:
    """Pass output on until the process ends or meets a limit."""
    assert child.stdout and child.stderr
    size = 0
    with selectors.DefaultSelector() as selector:
        for stream, pipe in (("stdout", child.stdout), ("stderr", child.stderr)):
            decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
            selector.register(pipe, selectors.EVENT_READ, (stream, decoder))
        while selector.get_map() or child.poll() is None:
            if is_cancelled():
                raise Cancelled
            if is_late():
                return "time"
            ready = selector.select(_POLL_SECONDS if selector.get_map() else 0.001)
            if not ready and child.poll() is not None:
                end_session(child.pid)  # Its children hold the pipes open.
            for key, _ in ready:
                data = os.read(key.fd, 1 << 16)
                if not data:
                    selector.unregister(key.fileobj)
                size += len(data)
                if size > MAX_OUTPUT_BYTES:
                    return "output"
                stream, decoder = key.data
                receive(stream, decoder.decode(data, final=not data))
    return None
