"""Which kernels ran, and which of the lines that the port changed did not."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from workbench.backends.faults import Place
from workbench.backends.protocol import Port
from workbench.backends.trace import Trace
from workbench.findings import Finding, has_errors
from workbench.settings import Settings
from workbench.source.includes import find_sources
from workbench.source.syntax import Function, functions
from workbench.source.tokens import Directive, SourceFile
from workbench.verify.report import Coverage, Line

_NAME = re.compile(r"[A-Za-z_]\w*")
_NO_CODE = re.compile(r"[\s{}();]*(?:(?://|#).*)?")


def files_of(sources: Sequence[Path], settings: Settings) -> list[SourceFile]:
    """A program's sources and their local headers, each once."""
    reached = (file for path in sources for file in find_sources(path, None, settings, None).files)
    return list({str(file.path.resolve()): file for file in reached}.values())


class Code:
    """The user's own part of one program."""

    def __init__(self, sources: Sequence[Path], settings: Settings) -> None:
        self.all_files = files_of(sources, settings)
        own = (file for file in self.all_files if "cuda_compat" not in file.path.parts)
        self.files = {str(file.path.resolve()): file for file in own}

    def mentions(self, names: re.Pattern[str]) -> bool:
        return any(names.search(name) for file in self.files.values() for name in file.names)

    @cached_property
    def macros(self) -> dict[str, list[Directive]]:
        macros = defaultdict(list)
        for file in self.files.values():
            for directive in file.directives:
                if directive.macro:
                    macros[directive.macro.text].append(directive)
        return dict(macros)

    @cached_property
    def device_functions(self) -> list[Function]:
        """In every branch of every `#if`."""
        return [one for file in self.files.values() for one in functions(file) if one.on_device]

    def uncompiled(self, trace: Trace) -> list[tuple[Function, list[Place]]]:
        """The device functions that have no code, such as unused templates, with their lines.

        One under an `#if` counts only if another function there has code.
        """
        compiled = _resolved(trace.lines_run | trace.lines_not_run)
        found, taken = [], set[Directive | None]([None])
        paths = {file: path for path, file in self.files.items()}
        for function in self.device_functions if compiled else ():
            file, body = function.body.file, function.body
            numbers = range(file.position(body.start)[0], file.position(body.end)[0] + 1)
            lines = [(paths[file], number) for number in numbers]
            if compiled.isdisjoint(lines):
                code = [one for one in lines if not _NO_CODE.fullmatch(file.line_text(one[1]))]
                found.append((function, code))
            else:
                taken.add(function.name.branch)
        return [(function, lines) for function, lines in found if function.name.branch in taken]


def kernel_coverage(trace: Trace, code: Code) -> Coverage:
    if trace.own_kernels is None:
        return Coverage()
    # A kernel that a fault ended has run. One that was refused has not.
    launched = {one.kernel for one in trace.launches if one.completed or has_errors(trace.faults)}
    compiled = {name.partition("<")[0] for name in trace.own_kernels}
    unused = (one.name.text for one, _ in code.uncompiled(trace) if one.is_kernel)
    names = dict.fromkeys([*trace.own_kernels, *(name for name in unused if name not in compiled)])
    return Coverage(
        tuple(name for name in names if name in launched),
        tuple(name for name in names if name not in launched),
    )


def line_coverage(
    trace: Trace, original: Code, ported: Code, port: Port
) -> tuple[tuple[Line, ...], tuple[Line, ...]]:
    """The changed lines of device code that ran, and those that did not."""
    ran, idle = (_resolved(lines) for lines in (trace.lines_run, trace.lines_not_run))
    idle.update(line for _, lines in ported.uncompiled(trace) for line in lines)
    changes = _Changes(original, ported, port)
    changed_ran, changed_idle = (set(changes.among(lines)) for lines in (ran, idle))
    return tuple(sorted(changed_ran)), tuple(sorted(changed_idle - changed_ran))


def _resolved(lines: Iterable[Place]) -> set[Place]:
    real = {path: str(Path(path).resolve()) for path in {path for path, _ in lines}}
    return {(real[path], line) for path, line in lines}


class _Changes:
    """A line is changed if its text is not the original's, or if it uses a macro that is not."""

    def __init__(self, original: Code, ported: Code, port: Port) -> None:
        self._original, self._ported, self._port = original, ported, port

    def among(self, lines: Iterable[Place]) -> Iterator[Line]:
        """Each on the line of the CUDA that it came from, if that is known."""
        for path, number in lines:
            if file := self._ported.files.get(path):
                text = file.line_text(number)
                if _bare(text) not in self._known or self._macros & set(_NAME.findall(text)):
                    place = self._port.locate(Finding(str(file.path), number, 1, "", "note", ""))
                    yield Line(place.path, place.line)

    @cached_property
    def _known(self) -> set[str]:
        files = self._original.files.values()
        return {_bare(line) for file in files for line in file.text.split("\n")}

    @cached_property
    def _macros(self) -> set[str]:
        ours, theirs = (
            {name: [[t.text for t in one.tokens] for one in own] for name, own in side.items()}
            for side in (self._original.macros, self._ported.macros)
        )
        changed = {name for name in theirs if theirs[name] != ours.get(name)}
        while users := {
            name
            for name in theirs.keys() - changed
            if any(changed.intersection(words) for words in theirs[name])
        }:
            changed |= users
        return changed


def _bare(line: str) -> str:
    return "".join(line.split())
