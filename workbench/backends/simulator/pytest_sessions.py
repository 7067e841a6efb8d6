"""The workbench's end of a pytest session, whose other end is `pytorch/inside/session.py`."""

import contextlib
import itertools
import json
import os
import queue
import shutil
import threading
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from workbench.backends.outcome import Conditions
from workbench.backends.private_files import private_files
from workbench.backends.simulator.execute import describe_run
from workbench.backends.simulator.processes import Process, read_processes
from workbench.backends.simulator.pytorch.inside.builds import IDLE
from workbench.errors import WorkbenchError
from workbench.settings import Settings
from workbench.targets import Target
from workbench.toolchain.cache import cache_dir
from workbench.toolchain.launcher import launch, run_folder
from workbench.toolchain.patience import DEFAULT_SECONDS, Patience
from workbench.toolchain.process import (
    MAX_OUTPUT_BYTES,
    Cancelled,
    Limit,
    ProcessResult,
    Stream,
    cancelled_by,
    is_cancelled,
)

_LONGEST_SECONDS = 7 * 24 * 3600
_TESTS_IN_A_COLLECTION = 10
_POLL_SECONDS = 0.1
_COLLECTION = "collection"


class Session:
    """Its tests share one private view of the files. Writes within `kept` are real."""

    def __init__(
        self,
        command: Sequence[str],
        target: Target,
        settings: Settings,
        *,
        cwd: Path,
        env: Mapping[str, str],
        kept: Path,
    ) -> None:
        self._target, self._settings = target, settings
        self._stack = contextlib.ExitStack()
        self._folder = self._stack.enter_context(run_folder(settings))
        self._view = self._stack.enter_context(private_files(cwd, settings))
        self._answers: dict[str, queue.SimpleQueue[Any]] = defaultdict(queue.SimpleQueue)
        self._numbers, self._unread, self._stop = itertools.count(), "", threading.Event()
        self._failure: WorkbenchError | None = None
        self._names: list[str] | None = None
        first = self._new_run(_COLLECTION, Conditions(pinned=True))
        keep = self._folder, kept, cache_dir() / "entries", cache_dir() / "roots"
        # The libraries of linear algebra would start threads, which a fork does not have.
        own = {"WORKBENCH_SIMULATION": str(first), "OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
        requests, self._requests = os.pipe()

        def serve() -> None:
            try:
                with cancelled_by(self._stop):
                    ended = launch(
                        self._view.command(["env", *command], keep),
                        replace(settings, timeout=_LONGEST_SECONDS),
                        cwd=cwd,
                        env={**env, **own, "OPENBLAS_NUM_THREADS": "1"},
                        stdin=requests,
                        on_output=self._receive,
                    )
                self._view.raise_refusal()
                with (first / "output").open("a") as output:
                    output.write(ended.stderr + (ended.abnormal_end or ""))
            except WorkbenchError as error:
                self._failure = error
            finally:
                os.close(requests)

        self._server = threading.Thread(target=serve, daemon=True)
        self._server.start()

    @property
    def collection_output(self) -> str:
        return self._output(self._folder / _COLLECTION)

    def names(self) -> list[str]:
        """Waits for the collection. A file that fails to load, or skips itself, is one test."""
        if self._names is None:
            seconds = (self._settings.timeout or DEFAULT_SECONDS) * _TESTS_IN_A_COLLECTION
            names, limit = self._wait(self._folder / _COLLECTION, seconds, renews=True)
            if limit:
                raise WorkbenchError(f"pytest met the {limit} limit while it collected the tests")
            self._names = names or []
        return self._names

    def run(
        self, name: str, conditions: Conditions, seconds: float | None
    ) -> tuple[ProcessResult, list[Process]]:
        self.names()
        folder, start = self._new_run(str(next(self._numbers)), conditions), time.monotonic()
        self._ask(folder, name)
        status, limit = self._wait(folder, seconds or DEFAULT_SECONDS, renews=not seconds)
        if limit:
            self._ask(folder, None)
            status, _ = self._wait(folder, DEFAULT_SECONDS, renews=False, limits_output=False)
        status = -9 if status is None else status
        whole = ProcessResult(status, self._output(folder), "", time.monotonic() - start, limit)
        processes = read_processes(folder, self._target, self._settings, whole)
        shutil.rmtree(folder, ignore_errors=True)
        # The first is the test's own. Any other is a program that it has started.
        named = [replace(one, command=("pytest", name)) for one in processes[:1]]
        return whole, [*named, *processes[1:]]

    def close(self) -> None:
        os.close(self._requests)
        self._server.join(_POLL_SECONDS)
        self._stop.set()
        self._server.join()
        self._stack.close()

    def _new_run(self, name: str, conditions: Conditions) -> Path:
        (folder := self._folder / name).mkdir()
        text = describe_run(self._target, conditions, self._settings)
        limit = f"time_limit_milliseconds={_LONGEST_SECONDS * 1000}\n"
        (folder / "conditions").write_text(text + limit)
        for file in (IDLE, "output"):
            (folder / file).touch()
        self._answers[name] = queue.SimpleQueue()
        return folder

    def _ask(self, folder: Path, name: str | None) -> None:
        with contextlib.suppress(BrokenPipeError):
            os.write(self._requests, json.dumps([str(folder), name]).encode() + b"\n")

    def _receive(self, stream: Stream, text: str) -> None:
        if stream != "stdout":
            return
        *lines, self._unread = (self._unread + text).split("\n")
        for answer in (json.loads(line) for line in lines if line.startswith("[")):
            if answer and isinstance(answer[-1], int):
                self._answers[Path(answer[0]).name].put(answer[1])
            else:
                self._answers[_COLLECTION].put(answer)

    def _wait(
        self, folder: Path, seconds: float, *, renews: bool, limits_output: bool = True
    ) -> tuple[Any, Limit | None]:
        """The answer, which is None if the session has ended or a limit was met."""
        is_stuck = Patience(seconds, folder / "progress" if renews else None, folder / IDLE)
        while not is_cancelled():
            is_alive = self._server.is_alive()
            with contextlib.suppress(queue.Empty):
                return self._answers[folder.name].get(timeout=_POLL_SECONDS), None
            if self._failure:
                raise self._failure
            if not is_alive:
                return None, None
            if limits_output and (folder / "output").stat().st_size > MAX_OUTPUT_BYTES:
                return None, "output"
            if is_stuck():
                return None, "time"
        raise Cancelled

    def _output(self, folder: Path) -> str:
        with (folder / "output").open("rb") as file:
            return self._view.with_real_paths(os.fsdecode(file.read(MAX_OUTPUT_BYTES)))
