"""The server's side of the worker processes. Closing a worker's input ends it and its programs."""

import asyncio
import contextlib
import json
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Awaitable, Callable
from typing import Any
from weakref import WeakValueDictionary

_IDLE_SECONDS = 600
_MOST_IDLE = 2
"""Two editors side by side ask at the same time."""
_LONGEST_REPLY = 1 << 28

Send = Callable[[dict[str, Any] | bytes], Awaitable[None]]
"""Takes a reply, or a result as the line that the worker wrote."""


class WorkerPool:
    """Each request has a worker to itself. A few are kept between requests, for a while."""

    def __init__(self) -> None:
        self._idle: dict[Process, asyncio.TimerHandle] = {}
        self._last: WeakValueDictionary[str, Process] = WeakValueDictionary()
        """The worker that last served each file, and so remembers its parse."""

    async def ask(self, request: dict[str, Any], send: Send) -> None:
        path = request["body"]["path"]
        worker = self._last[path] = self._take(self._last.get(path)) or await _start()
        try:
            if await _exchange(worker, request, send):
                self._keep(worker)
            else:
                status = await worker.wait()
                message = f"the workbench's worker ended with status {status}; see Jupyter's log"
                await send({"status": 500, "message": message})
        except BaseException:
            _dismiss(worker)
            raise

    def _take(self, preferred: Process | None) -> Process | None:
        worker = preferred if preferred in self._idle else next(reversed(self._idle), None)
        if not worker:
            return None
        self._idle.pop(worker).cancel()
        return worker if worker.returncode is None else None

    def _keep(self, worker: Process) -> None:
        if len(self._idle) >= _MOST_IDLE:
            _dismiss(worker)
        else:
            later = asyncio.get_running_loop().call_later
            self._idle[worker] = later(_IDLE_SECONDS, lambda: _dismiss(self._take(worker)))


async def _start() -> Process:
    # -P keeps the users' own files, in the working folder, from being imported.
    command = [sys.executable, "-P", "-m", "workbench.jupyter.editor.worker"]
    return await asyncio.create_subprocess_exec(
        *command, stdin=PIPE, stdout=PIPE, limit=_LONGEST_REPLY, start_new_session=True
    )


async def _exchange(worker: Process, request: dict[str, Any], send: Send) -> bool:
    """Whether the worker lived to give its last reply."""
    assert worker.stdin and worker.stdout
    with contextlib.suppress(ConnectionError):
        worker.stdin.write(json.dumps(request).encode() + b"\n")
        await worker.stdin.drain()
    while (line := await worker.stdout.readline()).endswith(b"\n"):
        await send(line if line.startswith(b'{"result"') else json.loads(line))
        if not line.startswith(b'{"output"'):
            return True
    return False


def _dismiss(worker: Process | None) -> None:
    if worker and worker.stdin:
        worker.stdin.close()
