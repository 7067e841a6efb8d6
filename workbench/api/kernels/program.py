"""A program as one target runs it: ported first, if it is CUDA and the target is not NVIDIA's."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from workbench.backends.faults import located
from workbench.backends.outcome import Conditions, Outcome
from workbench.backends.protocol import Executable, Port
from workbench.backends.registry import check_readable, choose_backend, is_cuda
from workbench.convert import enabled_rules
from workbench.findings import Finding, has_errors
from workbench.settings import Settings
from workbench.source.hip_switches import switched_off
from workbench.targets import Target, get_target
from workbench.toolchain.cache import cached
from workbench.toolchain.diagnostics import CompileError
from workbench.toolchain.process import OnOutput
from workbench.verify.faults import Faults, merged
from workbench.verify.observation import Invocation, Observation
from workbench.verify.original import PINNED, Prober

Main = Callable[[Path, Target], Path]

_CHECKED = Conditions(only_checks=True)
_CACHE_FOLDER = re.compile(r"/\S*/entries/(?:text-\w+|port-\w+/port)/")


def source_file(text: str, name: str) -> Path:
    """A file that holds `text`. The same text gets the same path, so its builds stay cached."""

    def produce(folder: Path) -> None:
        (folder / name).write_text(text, errors="surrogateescape")

    return cached("text", (name, text), produce) / name


class Program:
    """Its runs are checked. Findings are on the lines of `sources`, not on those of the port.

    `main` makes a source that includes the first of the port's, and is built in their place.
    """

    def __init__(
        self, sources: Sequence[Path], target: Target, settings: Settings, main: Main | None = None
    ) -> None:
        check_readable(sources)
        self.target = target
        self.backend = choose_backend(target, settings)
        self._sources, self._settings, self._main = sources, settings, main
        if is_cuda(sources[0]):
            self.port = self.backend.port(sources, replace(settings, arch=(target.name,)))
        else:
            enabled_rules(settings)  # An unknown rule or checker is an error.
            self.port = Port(tuple(sources), settings)
        if main:
            self.port = replace(self.port, sources=(main(self.port.sources[0], target),))
        self._executable: Executable | None = None

    def compile(self) -> bool:
        """Generate real code. False if the target has no compiler here."""
        with self.errors_located():
            return self.backend.compile(self.port.sources, self.target, self.port.settings)

    def build(self) -> Executable:
        backend, port = self.backend, self.port
        if not self._executable:
            with self.errors_located():  # The simulator checks the programs that it records.
                record = backend.steerable
                self._executable = backend.build(
                    port.sources, self.target, port.settings, record=record
                )
        return self._executable

    def run(
        self, args: Sequence[str] = (), cwd: Path | None = None, on_output: OnOutput | None = None
    ) -> Outcome:
        settings = self.port.settings
        outcome = self.build()(
            args, settings, conditions=_CHECKED, cwd=cwd, on_output=on_output
        ).for_user(settings, self.port.locate)
        call = Invocation(args, cwd or Path.cwd())
        if outcome.trace.suspects or outcome.trace.undecided:
            outcome = self._decided(outcome, call)
        faults: Iterable[Finding] = outcome.trace.faults
        if has_errors(faults) and self.target.language != "cuda" and is_cuda(self._sources[0]):
            faults = self._beside_original(outcome, call)
        trace = replace(outcome.trace, faults=tuple(map(shortened, faults)))
        return Outcome(outcome.process, trace, tuple(map(shortened, outcome.silenced)))

    @contextmanager
    def errors_located(self) -> Iterator[None]:
        try:
            yield
        except CompileError as error:
            findings = [shortened(located(found, self.port.locate)) for found in error.findings]
            raise CompileError(findings, error.log) from None

    def _decided(self, outcome: Outcome, call: Invocation) -> Outcome:
        """With the faults that only further runs can show. Those change no file."""
        settings, locate = self.port.settings, self.port.locate
        again = call.observe(self.backend, self.build(), settings, PINNED, locate)
        known = {(one.rule, one.path, one.line) for one in outcome.trace.faults}
        found = (located(one, locate) for one in again.errors)
        new = [one for one in found if (one.rule, one.path, one.line) not in known]
        return replace(outcome, trace=replace(outcome.trace, faults=(*outcome.trace.faults, *new)))

    def _beside_original(self, outcome: Outcome, call: Invocation) -> Iterable[Finding]:
        """The port's faults, each with whether the CUDA has it too. That run changes no file."""
        target, sources = get_target(self._settings.reference_arch), self._sources
        if self._main:
            sources = [self._main(sources[0], target)]
        probe = Prober(sources, target, switched_off(self._settings), call)
        probe(PINNED)
        original = probe.runs.get(PINNED)
        ported = Observation(
            outcome.process, outcome.trace, is_checked=self.backend.runner == "sim"
        )
        return merged(
            Faults.of(original) if original else None, {self.target.name: Faults.of(ported)}
        )


def shortened(finding: Finding) -> Finding:
    """`finding` without the cache's folders in its paths."""
    path, message = (_CACHE_FOLDER.sub("", text) for text in (finding.path, finding.message))
    return replace(finding, path=path, message=message)


def with_local_headers(settings: Settings, text: str) -> Settings:
    """Let `text`, which has no folder of its own, find headers in the working folder."""
    if not re.search(r'#\s*include\s*"', text):
        return settings
    return replace(settings, include_dirs=(str(Path.cwd()), *settings.include_dirs))


def printable(output: str) -> str:
    """A program's output, with the bytes that are not UTF-8 spelt out."""
    return output.encode(errors="surrogateescape").decode(errors="backslashreplace")
