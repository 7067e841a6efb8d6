"""Give several runs the same standard input, without waiting for its end."""

import contextlib
import os
import select
import stat
import subprocess
import threading
from collections.abc import Iterator

_POLL_SECONDS = 0.02
_CHUNK = 1 << 16


class SharedInput:
    def __init__(self, descriptor: int = subprocess.DEVNULL) -> None:
        self._source = descriptor
        self._received = bytearray()
        self._ended = False
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def opened(self) -> Iterator[int]:
        """A descriptor that reads the input from its start."""
        if self._source == subprocess.DEVNULL:
            yield self._source
        elif stat.S_ISREG(os.fstat(self._source).st_mode):
            with open(f"/proc/self/fd/{self._source}", "rb", buffering=0) as file:  # noqa: PTH123
                file.seek(os.lseek(self._source, 0, os.SEEK_CUR))
                yield file.fileno()
        else:
            reader, writer = os.pipe()
            done = threading.Event()
            feeder = threading.Thread(target=self._feed, args=(writer, done), daemon=True)
            feeder.start()
            try:
                yield reader
            finally:
                done.set()
                feeder.join()
                os.close(reader)

    def _feed(self, writer: int, done: threading.Event) -> None:
        os.set_blocking(writer, False)
        position = 0
        try:
            while not done.is_set() and (chunk := self._read(position)) is not None:
                if chunk and select.select([], [writer], [], _POLL_SECONDS)[1]:
                    position += os.write(writer, chunk)
        finally:
            os.close(writer)

    def _read(self, position: int) -> bytes | None:
        """The next bytes, which are none if they have yet to arrive. None at the end."""
        with self._lock:
            waiting = position == len(self._received) and not self._ended
            if waiting and select.select([self._source], [], [], _POLL_SECONDS)[0]:
                try:
                    data = os.read(self._source, _CHUNK)
                except OSError:
                    data = b""
                self._received += data
                self._ended = not data
            chunk = bytes(self._received[position : position + _CHUNK])
            return None if self._ended and not chunk else chunk
