"""Run one test on one side, with each of its simulated processes observed as `verify` does."""

import os
import re
import shlex
import tempfile
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from workbench.backends.faults import located
from workbench.backends.outcome import Conditions
from workbench.backends.private_files import Changes, private_files
from workbench.backends.simulator.processes import Process, run_command
from workbench.backends.trace import Trace
from workbench.files import write_atomically
from workbench.findings import Finding
from workbench.project.building.side import Side
from workbench.project.testing.discovery import Ending, Test
from workbench.project.testing.pytorch import session_of
from workbench.toolchain.cache import digest
from workbench.toolchain.patience import PROGRAMS_IN_A_SUITE
from workbench.toolchain.process import ProcessResult
from workbench.verify.observation import Observation

Key = tuple[tuple[str, ...], int]
"""Names a process on every side: its command line, and how many such started before it."""

_DURATION = re.compile(r"\d[\d.]*(?= ?(?:[mun]?s|secs?|seconds?)\b)")
_NO_RESULT = re.compile(
    r"(?:^|/)(?:__pycache__|\.pytest_cache|CMakeFiles|Testing|\.ninja_\w+)\b|\.d$"
)
_BUILT = (b"\x7fELF", b"!<arch>")


@dataclass(frozen=True)
class TestRun:
    __test__ = False

    whole: ProcessResult
    ending: Ending
    observed: Mapping[Key, Observation]
    processes: Mapping[Key, Process]
    log: Path

    def kept_output(self) -> Path:
        """A file with all that the test printed."""
        write_atomically(self.log, os.fsencode(self.whole.stdout + self.whole.stderr))
        return self.log


@dataclass
class Runs:
    """The runs of one test on one side. Those who ask for the same run share it."""

    side: Side
    test: Test
    _made: dict[Conditions, list[TestRun]] = field(default_factory=lambda: defaultdict(list))
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def get(self, conditions: Conditions, number: int = 0, seconds: float | None = None) -> TestRun:
        """`number` counts the repeats under these conditions."""
        with self._lock:
            made = self._made[conditions]
            while len(made) <= number:
                made.append(self._run(conditions, seconds or self.side.settings.timeout))
            return made[number]

    def binaries(self) -> set[Path]:
        runs = (run for made in self._made.values() for run in made)
        return {path for run in runs for one in run.processes.values() for path in one.binaries}

    def _run(self, conditions: Conditions, seconds: float | None) -> TestRun:
        test = self.test
        whole, started, changes = self._start(conditions, seconds)
        processes = dict(sorted(zip(self._keys(started), started, strict=True)))
        observed = {}
        for key, process in processes.items():
            result = process.result or self._of_interpreter(whole)
            observed[key] = Observation(
                result,
                self._in_project(process.trace),
                removed=frozenset(),
                is_guarded=changes.is_guarded,
                is_checked=True,
            )
        if observed:  # Nothing tells which process wrote a file, so one of them answers for all.
            last = max(observed, key=lambda key: (bool(observed[key].completed_launches), key))
            observed[last] = self._with_files(observed[last], changes)
        log = self.side.home / "output" / f"{digest(test.name)[:12]}.log"
        return TestRun(whole, test.ending(whole), observed, processes, log)

    def _start(
        self, conditions: Conditions, seconds: float | None
    ) -> tuple[ProcessResult, list[Process], Changes]:
        side, test = self.side, self.test
        if test.session is not None:
            whole, started = session_of(side, test.session).run(test.name, conditions, seconds)
            return self._with_real_paths(whole, str), started, Changes({}, frozenset(), True)
        # One process may be a small part of the test, so only its own limit is ever lowered.
        with private_files(side.folder, side.settings) as view:
            whole, started = run_command(
                ["sh", "-c", self._script()],
                side.target,
                side.settings,
                replace(conditions, files=view),
                cwd=side.folder,
                env=side.test_variables(),
                kept=[side.scratch],
                programs=PROGRAMS_IN_A_SUITE if test.is_suite else 1 + len(test.setup),
                process_seconds=seconds,
            )
            changes = view.changes()
        real = partial(self._with_real_paths, real=view.with_real_paths)
        started = [replace(one, result=one.result and real(one.result)) for one in started]
        return real(whole), started, changes

    def _script(self) -> str:
        """Folders are relative, since the run may be in a private copy of the copy."""

        def line(test: Test) -> str:
            folder = shlex.quote(os.path.relpath(test.cwd, self.side.folder))
            words = ["env", *(f"{name}={value}" for name, value in test.env.items()), *test.command]
            return f"mkdir -p {folder} && cd {folder} && exec {shlex.join(words)}"

        setup = (f"({line(one)}) >/dev/null 2>&1" for one in self.test.setup if one.command)
        return "\n".join([*setup, line(self.test)])

    def _keys(self, started: list[Process]) -> list[Key]:
        temporary = re.compile(re.escape(tempfile.gettempdir()) + r"/.*")
        seen: Counter[tuple[str, ...]] = Counter()
        keys = []
        for process in started:
            program, *args = process.command or ("",)
            own = (word.replace(f"{self.side.folder}/", "") for word in args)
            words = (Path(program).name, *(temporary.sub("TEMPORARY", word) for word in own))
            keys.append((words, seen[words]))
            seen[words] += 1
        return keys

    def _of_interpreter(self, whole: ProcessResult) -> ProcessResult:
        """It reads the real clock, so the times that it prints say nothing."""
        if not self.test.prints_results:
            return replace(whole, stdout="", stderr="")
        stdout, stderr = (_DURATION.sub("0", text) for text in (whole.stdout, whole.stderr))
        return replace(whole, stdout=stdout, stderr=stderr)

    def _with_real_paths(self, result: ProcessResult, real: Callable[[str], str]) -> ProcessResult:
        """Paths become relative to the root, so that they are the same on every side."""
        texts = (real(text) for text in (result.stdout, result.stderr))
        stdout, stderr = (text.replace(str(self.side.folder), ".") for text in texts)
        return replace(result, stdout=stdout, stderr=stderr)

    def _with_files(self, observed: Observation, changes: Changes) -> Observation:
        """Outside the copy, a script's files have names by chance, and are no results."""
        is_alone = len(self.test.command) > 0 and Path(self.test.command[0]).is_relative_to(
            self.side.folder
        )

        def is_result(name: str) -> bool:
            return not _NO_RESULT.search(name) and (is_alone or not Path(name).is_absolute())

        folder = bytes(self.side.folder)
        files = {
            name: data if b"\0" in data else data.replace(folder, b".")
            for name, data in changes.written.items()
            if is_result(name) and not data.startswith(_BUILT)
        }
        return replace(observed, files=files, removed=frozenset(filter(is_result, changes.removed)))

    def _in_project(self, trace: Trace) -> Trace:
        moved = self.side.in_project

        def locate(finding: Finding) -> Finding:
            return replace(finding, path=os.path.normpath(moved(finding.path)))

        return replace(
            trace,
            faults=tuple(located(fault, locate) for fault in trace.faults),
            suspects=tuple(located(fault, locate) for fault in trace.suspects),
            launches=tuple(
                replace(
                    one,
                    caller=moved(one.caller),
                    stores=tuple((at, moved(place)) for at, place in one.stores),
                )
                if one.caller
                else one
                for one in trace.launches
            ),
            exchanges=tuple(replace(one, path=moved(one.path)) for one in trace.exchanges),
            lines_run=frozenset((moved(path), line) for path, line in trace.lines_run),
            lines_not_run=frozenset((moved(path), line) for path, line in trace.lines_not_run),
        )
