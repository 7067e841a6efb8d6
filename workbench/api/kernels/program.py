"""A program as one target runs it: ported first, if it is CUDA and the target is not NVIDIA's."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from workbench.backends.outcome import Conditions, Outcome
from workbench.backends.protocol import Executable, Port
from workbench.backends.registry import check_readable, choose_backend, is_cuda
from workbench.findings import Finding
from workbench.settings import Settings
from workbench.targets import Target
from workbench.toolchain.cache import cached
from workbench.toolchain.diagnostics import CompileError
from workbench.toolchain.process import OnOutput

_PLACE_IN_PORT = re.compile(r"(/\S*/entries/port-\w+/port/[^:]+):(\d+)")
_CACHE_FOLDER = re.compile(r"/\S*/entries/(?:text-\w+|port-\w+/port)/")


def source_file(text: str, name: str) -> Path:
    """A file that holds `text`. The same text gets the same path, so its builds stay cached."""

    def produce(folder: Path) -> None:
        (folder / name).write_text(text, errors="surrogateescape")

    return cached("text", (name, text), produce) / name


class Program:
    """Its findings and errors are on the lines of `sources`, not on those of the port."""

    def __init__(self, sources: Sequence[Path], target: Target, settings: Settings) -> None:
        check_readable(sources)
        self.target = target
        self.backend = choose_backend(target, settings)
        if not is_cuda(sources[0]):
            self.port = Port(tuple(sources), settings)
        else:
            self.port = self.backend.port(sources, replace(settings, arch=(target.name,)))
        self._executable: Executable | None = None

    def start_from(self, main: Path) -> None:
        """Build `main`, which includes the port, in the port's place."""
        self.port = replace(self.port, sources=(main,))

    def compile(self) -> bool:
        """Generate real code. False if the target has no compiler here."""
        with self.errors_located():
            return self.backend.compile(self.port.sources, self.target, self.port.settings)

    def run(
        self, args: Sequence[str] = (), cwd: Path | None = None, on_output: OnOutput | None = None
    ) -> Outcome:
        sources, settings = self.port.sources, self.port.settings
        if not self._executable:
            with self.errors_located():
                self._executable = self.backend.build(sources, self.target, settings, record=False)
        outcome = self._executable(
            args, settings, conditions=Conditions(), cwd=cwd, on_output=on_output
        )
        faults = tuple(map(self._locate, outcome.trace.faults))
        return replace(outcome, trace=replace(outcome.trace, faults=faults))

    @contextmanager
    def errors_located(self) -> Iterator[None]:
        try:
            yield
        except CompileError as error:
            raise CompileError(list(map(self._locate, error.findings)), error.log) from None

    def _locate(self, finding: Finding) -> Finding:
        def in_source(place: re.Match[str]) -> str:
            found = self.port.locate(replace(finding, path=place[1], line=int(place[2]), column=1))
            return f"{found.path}:{found.line}"

        message = _PLACE_IN_PORT.sub(in_source, finding.message)  # A race names two places.
        return shortened(self.port.locate(replace(finding, message=message)))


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
