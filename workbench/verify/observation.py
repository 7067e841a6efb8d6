"""One run of one program, with all that a comparison looks at."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from workbench.backends.cuda_and_hip import Simulator
from workbench.backends.faults import Locate, split_silenced, unmoved
from workbench.backends.outcome import Conditions
from workbench.backends.private_files import private_files
from workbench.backends.protocol import Backend, Executable
from workbench.backends.trace import Trace
from workbench.findings import Finding
from workbench.settings import Settings
from workbench.targets import Target
from workbench.toolchain.process import ProcessResult
from workbench.verify.shared_input import SharedInput


@dataclass(frozen=True)
class Observation:
    process: ProcessResult
    trace: Trace
    files: Mapping[str, bytes] = field(default_factory=dict)
    """What the program wrote, by path: relative to its working folder, if it lies there."""
    pinned: bool = True
    """Whether the run had a virtual clock and a fixed order of threads."""
    has_data: bool = True
    """Whether the runner recorded the device data that reached the host."""
    removed: frozenset[str] | None = None
    """The files that were there before the run, and not after it. None if that is unknown."""
    is_guarded: bool = True
    """False if the machine could keep only the working folder from the program."""
    is_checked: bool = True
    """Whether checkers watched the run."""
    silenced: tuple[Finding, ...] = ()
    """The faults that were taken out of `trace`."""

    def with_silenced(self, settings: Settings, locate: Locate = unmoved) -> Observation:
        kept, silenced = split_silenced(self.trace.faults, settings, locate)
        return replace(self, trace=replace(self.trace, faults=kept), silenced=silenced)

    @property
    def completed_launches(self) -> int:
        return sum(launch.completed for launch in self.trace.launches)

    @property
    def errors(self) -> list[Finding]:
        return [fault for fault in self.trace.faults if fault.severity == "error"]

    def described_like(self, simulated: Observation) -> Observation:
        """A real GPU's run, with the element types and writers that only the simulator knows."""
        ours, theirs = self.trace.readbacks, simulated.without_managed().trace.readbacks
        if [one.data.size for one in ours] != [one.data.size for one in theirs]:
            return self
        readbacks = tuple(replace(b, data=a.data) for a, b in zip(ours, theirs, strict=True))
        trace = replace(self.trace, readbacks=readbacks, kernels=simulated.trace.kernels)
        return replace(self, trace=trace)

    def without_managed(self) -> Observation:
        copies = tuple(one for one in self.trace.readbacks if one.origin != "managed")
        return replace(self, trace=replace(self.trace, readbacks=copies))


@dataclass(frozen=True)
class Invocation:
    """What every run in one verification is given. No run sees what another one wrote."""

    args: Sequence[str]
    cwd: Path
    stdin: SharedInput = field(default_factory=SharedInput)
    host_files: tuple[tuple[Path, Path], ...] = ()
    """Plain C and C++ that a project's build may have put in the programs, each with its port."""

    def simulated(self, sources: Sequence[Path], target: Target, settings: Settings) -> Executable:
        """The program for further runs. Raises `CompileError` or `Unsupported`."""
        return Simulator(target).build(sources, target, settings, record=True)

    def observe(
        self,
        backend: Backend,
        executable: Executable,
        settings: Settings,
        conditions: Conditions,
        locate: Locate = unmoved,
    ) -> Observation:
        run = partial(self._run, backend, executable, settings)
        observed = run(conditions)
        if conditions == Conditions(pinned=True):  # Other runs only explain a difference.
            observed = _decided(observed, run, conditions)
        return observed.with_silenced(settings, locate)

    def _run(
        self, backend: Backend, executable: Executable, settings: Settings, conditions: Conditions
    ) -> Observation:
        with private_files(self.cwd, settings) as view, self.stdin.opened() as stdin:
            private = replace(conditions, files=view)
            outcome = executable(self.args, settings, conditions=private, cwd=self.cwd, stdin=stdin)
            changes = view.changes()
        process = outcome.process
        stdout, stderr = map(view.with_real_paths, (process.stdout, process.stderr))
        return Observation(
            replace(process, stdout=stdout, stderr=stderr),
            outcome.trace,
            changes.written,
            pinned=backend.steerable,
            has_data=backend.steerable or bool(outcome.trace.readbacks),
            removed=changes.removed,
            is_guarded=changes.is_guarded,
            is_checked=backend.runner == "sim",
        )


def _decided(
    first: Observation, run: Callable[[Conditions], Observation], conditions: Conditions
) -> Observation:
    """`first`, after the further runs that the checkers need to decide what they only suspect."""
    if first.trace.undecided:
        first = run(replace(conditions, checks_all=True))
    trace, known = first.trace, {fault.rule for fault in first.errors}

    def changes_results(rule: str) -> bool:
        if rule == "global-race":
            return _results(run(replace(conditions, reverse_order=True))) != _results(first)
        if rule == "unsynchronized-result":
            if known:  # Any fault may show when work is held back.
                return False
            late = run(replace(conditions, holds_work=True))
            differs = not late.process.limit and _shown(late, True) != _shown(first, True)
        else:
            zeros = replace(conditions, fresh_zeros=True)
            differs = rule not in known and _shown(run(zeros)) != _shown(first)
        return differs and _shown(run(conditions)) == _shown(first)  # Unless it changes anyway.

    rules = set(filter(changes_results, sorted({found.rule for found in trace.suspects})))
    proven = (found for found in trace.suspects if found.rule in rules)
    return replace(first, trace=replace(trace, faults=(*trace.faults, *proven)))


def _results(run: Observation) -> tuple[object, ...]:
    left = [part for buffer in run.trace.left or () for part in buffer.parts]
    return *_shown(run), [
        hashlib.sha256(one.data.tobytes()).digest() for one in (*run.trace.readbacks, *left)
    ]


def _shown(run: Observation, in_any_order: bool = False) -> tuple[object, ...]:
    lines = [text.splitlines() for text in (run.process.stdout, run.process.stderr)]
    ordered = list(map(sorted, lines)) if in_any_order or run.trace.has_host_threads else lines
    return run.process.status, ordered, run.files
