"""End the processes that we started, and remove their folders, even if we are killed.

This file is also a program, which each of our processes starts once. It is told what is in use,
through a pipe that closes when we end, in whatever way. So it imports nothing of the package.
"""

import atexit
import contextlib
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator

_GRACE_SECONDS = 10
_SESSION, _FOLDER = b"s", b"f"


def end_session(session: int) -> None:
    """Kill the session's first process group, and ask the others to stop before they are killed.

    Ninja gives each compiler a group of its own. So does `timeout` for a cluster's launcher, which
    needs a moment to hand its allocation back.
    """
    with contextlib.suppress(OSError):
        os.killpg(session, signal.SIGKILL)
    deadline, asked = time.monotonic() + _GRACE_SECONDS, set[int]()
    while groups := _groups_of(session) - {session}:
        is_late = time.monotonic() > deadline
        for group in groups if is_late else groups - asked:
            with contextlib.suppress(OSError):
                os.killpg(group, signal.SIGKILL if is_late else signal.SIGTERM)
        if is_late:
            return
        asked |= groups
        time.sleep(0.01)


def _groups_of(session: int) -> set[int]:
    groups = set()
    for process in filter(str.isdecimal, os.listdir("/proc")):  # noqa: PTH208
        with contextlib.suppress(OSError):
            if os.getsid(int(process)) == session:
                with open(f"/proc/{process}/stat", "rb") as file:  # noqa: PTH123
                    state, _parent, group = file.read().rpartition(b")")[2].split()[:3]
                if state != b"Z":
                    groups.add(int(group))
    return groups


class _Reaper:
    """Our side of the pipe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pipe: int | None = None
        self._process = 0

    def start(self) -> None:
        with self._lock:
            if self._pipe is not None:
                return
            its_end, self._pipe = os.pipe()
            files = [
                (os.POSIX_SPAWN_DUP2, its_end, 0),
                *((os.POSIX_SPAWN_OPEN, output, os.devnull, os.O_WRONLY, 0) for output in (1, 2)),
            ]
            command = [sys.executable, "-I", "-S", __file__]
            self._process = os.posix_spawn(
                sys.executable, command, os.environ, file_actions=files, setsid=True
            )
            os.close(its_end)

    @contextlib.contextmanager
    def holding(self, entry: bytes) -> Iterator[None]:
        self._tell(b"+" + entry)
        try:
            yield
        finally:
            self._tell(b"-" + entry)

    def _tell(self, message: bytes) -> None:
        self.start()
        with self._lock, contextlib.suppress(BrokenPipeError):
            if self._pipe is not None:
                os.write(self._pipe, message + b"\0")

    def let_go(self) -> None:
        """A forked process must not hold its parent's pipe open. It starts a reaper of its own."""
        pipe, self._pipe, self._lock = self._pipe, None, threading.Lock()
        if pipe is not None:
            os.close(pipe)

    def finish(self) -> None:
        if self._pipe is not None:
            self.let_go()
            with contextlib.suppress(ChildProcessError):
                os.waitpid(self._process, 0)


_reaper = _Reaper()
os.register_at_fork(after_in_child=_reaper.let_go)
atexit.register(_reaper.finish)
start_reaper = _reaper.start


@contextlib.contextmanager
def owning_session(session: int) -> Iterator[None]:
    """Every process of the session ends with this block."""
    with _reaper.holding(_SESSION + str(session).encode()):
        try:
            yield
        finally:
            end_session(session)


@contextlib.contextmanager
def owning_folder(folder: os.PathLike[str]) -> Iterator[None]:
    """The folder is removed at the end of this block."""
    with _reaper.holding(_FOLDER + os.fsencode(folder)):
        try:
            yield
        finally:
            _remove(os.fspath(folder))


def _remove(folder: str) -> None:
    import shutil

    shutil.rmtree(folder, ignore_errors=True)


def _reap() -> None:
    os.chdir("/")
    held, rest = set[bytes](), b""
    while data := os.read(0, 1 << 16):
        *messages, rest = (rest + data).split(b"\0")
        for message in messages:
            (held.add if message.startswith(b"+") else held.discard)(message[1:])
    sessions = [int(entry[1:]) for entry in held if entry.startswith(_SESSION)]
    endings = [threading.Thread(target=end_session, args=(session,)) for session in sessions]
    for ending in endings:
        ending.start()
    for ending in endings:
        ending.join()
    for folder in (os.fsdecode(entry[1:]) for entry in held if entry.startswith(_FOLDER)):
        _remove(folder)
        if os.path.lexists(folder):  # A program that was killed may take a moment to stop writing.
            time.sleep(1)
            _remove(folder)


if __name__ == "__main__":
    _reap()
