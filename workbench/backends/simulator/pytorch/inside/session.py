"""`python -m workbench_torch.session ARGUMENTS...` is pytest, but runs a test when it is asked to.

Importing PyTorch takes far longer than most tests, so it happens once. Each test then runs in a
fork of this process, where a fault or a crash reaches no other test.

Requests come on standard input, and answers go to standard output, as lines of JSON. The first
answer lists the tests. `[FOLDER, NAME]` runs one under the conditions in that folder, and
`[FOLDER, null]` stops it. The answer to either is `[FOLDER, STATUS]`.
"""

import contextlib
import importlib
import json
import os
import random
import re
import select
import signal
import sys
import traceback
from collections.abc import Generator
from pathlib import Path
from typing import Any, NoReturn

import pytest

from . import callers, link

_ONLY_TEST = "WORKBENCH_ONLY_TEST"
_POLL_SECONDS = 0.005
_LACKS = {
    rf"{link.UNSUPPORTED}(.*)": "{}",
    r"DispatchStub: missing kernel": "an operator that PyTorch has only in its builds for GPUs",
    r"(MKL FFT doesn't support .*)": "a type that this operator takes only on GPUs ({})",
    r"(.*not compiled with CUDA.*)": "what PyTorch's CPU build refuses ({})",
}


class _Session:
    def __init__(self) -> None:
        self._only = os.environ.pop(_ONLY_TEST, None)
        self._reports: list[Any] = []
        self._uncollected: dict[str, Any] = {}
        if self._only is None:
            self._requests, self._answers = os.dup(0), os.dup(1)
            _send_output_to(link.run_folder())

    @pytest.hookimpl(wrapper=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, Any]:
        """The workbench runs tests side by side by itself."""
        config.option.numprocesses, config.option.dist = 0, "no"
        return (yield)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._uncollected[report.nodeid] = report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.append(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> NoReturn:
        self._items = {item.nodeid: item for item in session.items}
        if self._only is not None:
            self._run(self._only)
        self._answer([*self._items, *self._uncollected])
        self._serve()

    def _answer(self, value: object) -> None:
        with open(self._answers, "w", closefd=False) as answers:
            print(json.dumps(value), file=answers)

    def _serve(self) -> NoReturn:
        running: dict[str, int] = {}
        unread = b""
        while True:
            if select.select([self._requests], [], [], _POLL_SECONDS if running else None)[0]:
                if not (data := os.read(self._requests, 1 << 16)):
                    os._exit(0)
                *requests, unread = (unread + data).split(b"\n")
                for folder, name in map(json.loads, requests):
                    if name is not None:
                        running[folder] = self._start(name, Path(folder))
                    elif folder in running:
                        os.kill(running[folder], signal.SIGKILL)
            for folder, child in list(running.items()):
                if (ended := os.waitpid(child, os.WNOHANG))[0]:
                    del running[folder]
                    self._answer([folder, os.waitstatus_to_exitcode(ended[1])])

    def _start(self, name: str, folder: Path) -> int:
        # A fork has none of the threads that kernels or gradients have started during imports.
        has_threads = len(list(Path("/proc/self/task").iterdir())) > 1
        state = random.getstate()
        sys.stdout.flush()
        if child := os.fork():
            return child
        try:
            os.environ["WORKBENCH_SIMULATION"] = str(folder)
            _send_output_to(folder)
            if has_threads and name in self._items:
                os.execve(sys.executable, sys.orig_argv, {**os.environ, _ONLY_TEST: name})
            random.setstate(state)
            link.library().sim_restart_trace()
            callers.name_callers_if_asked()
            self._run(name)
        finally:
            traceback.print_exc()
            os._exit(1)

    def _run(self, name: str) -> NoReturn:
        if item := self._items.get(name):
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=None)
        reports = self._reports if item else [self._uncollected[name]]
        failed = [report for report in reports if report.failed]
        skipped = [report for report in reports if report.skipped]
        for report in (*failed, *skipped)[:1]:
            print(f"\n{_summary(report)}")
        for report in failed:
            _note_what_is_lacking(_summary(report))
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(OSError, ValueError):
                stream.flush()
        link.library().sim_end_process(1 if failed else link.SKIPPED if skipped else 0)
        raise AssertionError("unreachable")


def _send_output_to(folder: Path | None) -> None:
    assert folder
    with Path(os.devnull).open() as nothing, (folder / "output").open("a") as output:
        for source, number in ((nothing, 0), (output, 1), (output, 2)):
            os.dup2(source.fileno(), number)


def _summary(report: Any) -> str:
    """Why it failed or was skipped, on one line."""
    if isinstance(report.longrepr, tuple):
        return str(report.longrepr[2])
    if crash := getattr(report.longrepr, "reprcrash", None):
        return " ".join(crash.message.split())
    lines = report.longreprtext.splitlines()
    return " ".join([line[1:].strip() for line in lines if line.startswith("E ")] or lines[-1:])


def _note_what_is_lacking(summary: str) -> None:
    for pattern, what in _LACKS.items():
        if found := re.search(pattern, summary):
            link.library().sim_note_unsupported(what.format(*found.groups()).encode())
            return


def main(arguments: list[str]) -> int:
    session = _Session()
    importlib.import_module("torch")
    quiet = ["-s", "-q", "--tb=line", "-p", "no:cacheprovider", "-p", "no:workbench"]
    status = pytest.main([*arguments, *quiet], [session])
    if status == pytest.ExitCode.USAGE_ERROR:  # Its settings may ask for a plugin that is missing.
        status = pytest.main([*arguments, *quiet, "-o", "addopts="], [session])
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
