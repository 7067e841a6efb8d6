"""Have `verify` judge one process of a test. Each further run that it asks for reruns the test."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from workbench.backends.cuda_and_hip import Simulator
from workbench.backends.outcome import Conditions, Outcome
from workbench.backends.protocol import Backend, Executable, Port, Unsupported
from workbench.backends.trace import Trace
from workbench.findings import Finding
from workbench.project.testing.discovery import Test
from workbench.project.testing.ports import PortUnderTest
from workbench.project.testing.runs import Key, Runs
from workbench.settings import Settings
from workbench.source.hip_switches import switched_off
from workbench.targets import Target
from workbench.toolchain.process import ProcessResult
from workbench.verify import TargetVerdict
from workbench.verify.attempt import Attempt
from workbench.verify.job import Job
from workbench.verify.observation import Invocation, Observation
from workbench.verify.original import PINNED

_NEVER_STARTED = Observation(ProcessResult(-9, "", "", 0.0), Trace())


def judge_process(
    key: Key, original: Runs, ports: Sequence[Runs], port: PortUnderTest
) -> tuple[list[TargetVerdict], list[Finding]]:
    """Each of `ports` has the process too."""
    sources = _sources(original, key)
    settings = port.settings_of(sources)
    call = _Call((), original.side.folder, host_files=port.host_files)
    job = Job(sources, settings, call, lambda _: None)
    reference = _Built(_Process(original, key), call, port, sources)
    built = reference.build(sources, reference.target, settings, record=True)
    attempts = []
    for runs in ports:
        target, backend = runs.side.target, _Built(_Process(runs, key), call, port, sources)
        own = port.of_process(runs.side, _sources(runs, key), sources)
        executable = backend.build(own.sources, target, own.settings, record=True)
        is_compiled = target.language == "hip"
        attempts.append(
            Attempt(target, backend, own, is_compiled, executable, None, [*own.findings])
        )
    return job.judge_built((reference.target, reference, lambda: built), attempts)


def _sources(runs: Runs, key: Key) -> tuple[Path, ...]:
    """Less those that the build generates."""
    paths = (
        Path(runs.side.in_project(str(path))) for path in runs.get(PINNED).processes[key].sources
    )
    return tuple(path.resolve() if ".." in path.parts else path for path in paths if path.is_file())


@dataclass
class _Process:
    """An `Executable`, of which each run is a part of a run of its test."""

    runs: Runs
    key: Key
    _asked: Counter[Conditions] = field(default_factory=Counter)

    def observe(self, conditions: Conditions, settings: Settings) -> Observation:
        self._asked[conditions] += 1
        run = self.runs.get(conditions, self._asked[conditions] - 1, settings.timeout)
        return run.observed.get(self.key, _NEVER_STARTED)

    def __call__(
        self, args: Sequence[str], settings: Settings, *, conditions: Conditions, **_: object
    ) -> Outcome:
        observed = self.observe(conditions, settings)
        return Outcome(observed.process, observed.trace)


@dataclass(frozen=True)
class _Call(Invocation):
    built: dict[tuple[Sequence[Path], Target, Settings], _Process] = field(default_factory=dict)

    def simulated(self, sources: Sequence[Path], target: Target, settings: Settings) -> Executable:
        return self.built[tuple(sources), target, switched_off(settings)]

    def _run(
        self, backend: Backend, executable: Executable, settings: Settings, conditions: Conditions
    ) -> Observation:
        assert isinstance(executable, _Process)
        return executable.observe(conditions, settings)


class _Built(Simulator):
    """The project's own build has done the work of this back end."""

    def __init__(
        self, process: _Process, call: _Call, port: PortUnderTest, original: Sequence[Path]
    ) -> None:
        super().__init__(process.runs.side.target)
        self._process, self._call, self._port, self._original = process, call, port, original
        self._settings: Settings | None = None

    def port(self, sources: Sequence[Path], settings: Settings) -> Port:
        conversion = self._port.alone.get(self.target)
        findings = self._port.findings_in(conversion, self._original)
        return Port((), settings, lambda: findings)

    def build(
        self, sources: Sequence[Path], target: Target, settings: Settings, *, record: bool
    ) -> Executable:
        """A later call may put further headers first, as for the original's random numbers."""
        self._settings = self._settings or settings
        process = self._process
        if added := [
            one for one in settings.include_dirs if one not in self._settings.include_dirs
        ]:
            process = _Process(self._with_headers(added), process.key)
        self._call.built[tuple(sources), target, switched_off(settings)] = process
        return process

    def _with_headers(self, folders: Sequence[str]) -> Runs:
        runs = self._process.runs
        side = self._port.build(self.target, folders)
        if len(side.errors) > len(runs.side.errors):
            raise Unsupported(f"{side.name} does not build with the headers in {folders[0]}")
        return Runs(side, _moved(runs.test, str(runs.side.folder), str(side.folder)))


def _moved(test: Test, old: str, new: str) -> Test:
    """The same test in another copy."""
    return replace(
        test,
        command=tuple(word.replace(old, new) for word in test.command),
        cwd=Path(str(test.cwd).replace(old, new)),
        env={name: value.replace(old, new) for name, value in test.env.items()},
        setup=tuple(_moved(one, old, new) for one in test.setup),
    )
