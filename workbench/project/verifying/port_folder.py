"""A saved port of a project, as it stands: its own files, its own build files and their flags."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.findings import Finding, Severity, has_errors
from workbench.project.buildfiles import kind_of_build_file
from workbench.project.buildfiles.flags import Style, translate_flags
from workbench.project.layout import HEADER_SUFFIXES, SOURCE_SUFFIXES, Project
from workbench.project.verifying.programs import Program, find_programs, stem_of, without_twins
from workbench.settings import Settings
from workbench.source.hip_switches import hip_switches, is_still_cuda, switched_off, switched_on
from workbench.targets import Target, get_target
from workbench.toolchain.compile import errors_in
from workbench.toolchain.parallel import in_parallel
from workbench.verify.saved_port import Build, SavedPort, serves_both_vendors

RULE = "saved-port"

_CONFLICT = re.compile(r"^<{7}(?: .*)?\r?\n(?=(?s:.*?)^={7}\r?$)", re.MULTILINE)
_FINDS_FILES = re.compile(r"(?i)\bglob|\bwildcard\b|aux_source_directory|\*\.\w|\bshell\b")


class PortFolder:
    """`sources` are those of the `original` that are compiled."""

    def __init__(
        self, folder: Path, original: Project, sources: Sequence[Path], settings: Settings
    ) -> None:
        if not folder.is_dir():
            problem = "is a file" if folder.exists() else "does not exist"
            raise WorkbenchError(f"the port of a project is a folder, but {folder} {problem}")
        settings = original.settings_in_copy(settings, folder.resolve())
        self._original, self._original_sources, self._settings = original, sources, settings
        as_cuda = Project(folder, switched_off(settings), without=original.root)
        texts = list(map(as_cuda.text, as_cuda.with_suffix(SOURCE_SUFFIXES + HEADER_SUFFIXES)))
        is_original = as_cuda.root == original.root
        has_both = is_original or is_still_cuda(texts)
        self.switches = hip_switches(texts) if has_both else []
        own = switched_on(settings, self.switches)
        self._own = Project(folder, own, without=original.root, for_hip=has_both)
        self._as_cuda = as_cuda if serves_both_vendors(texts, settings) else None
        for project in (self._own, as_cuda):
            project.take_edits_since(original)

    def ports_of(self, programs: Sequence[Program]) -> tuple[list[Program], list[Finding]]:
        """The programs with their ports. An error means that the folder does not build."""
        findings = [*self._own.listing.findings, *self._conflicts(), *self._missing_files()]
        if has_errors(findings):
            return [], findings
        ported, used = [], set[Path]()
        for program in programs:
            found = [self._build(program, side, len(programs) == 1) for side in self._programs]
            if builds := [build for build in found if build] if all(found) else None:
                ported.append(replace(program, port=SavedPort(*builds)))
                used.update(builds[0].sources)
            else:
                message = f"the port has no program in the place of {program.names[0]}"
                main = self._original.shown(program.files[0])
                findings.append(Finding(main, 1, 1, RULE, "error", message))
        unused = [path for path in self._sources(self._own) if path not in used]
        return ported, [*findings, *self._check_unused(unused), *self._lost_folders(sorted(used))]

    def _build(self, program: Program, project: Project, is_only_one: bool) -> Build | None:
        """Of the program whose main file is in the same place, or else that has the same name."""
        stem, own = self._stem(program.files[0], self._original), self._programs[project]
        for found in (
            *(one for one in own if self._stem(one.files[0], project) == stem),
            *(one for one in own if set(one.names) & set(program.names)),
            *(own if is_only_one and len(own) == 1 else ()),
        ):
            flags = tuple(dict.fromkeys([*found.settings.flags, *self._added_flags(project)]))
            return Build(found.files, replace(found.settings, flags=flags))
        return None

    def _check_unused(self, unused: Sequence[Path]) -> Iterator[Finding]:
        """Sources that no program uses must still compile, if their originals do."""
        targets = [target for target in self._settings.targets if target.language == "hip"]
        steps = (partial(self._errors, path, one) for path in unused for one in targets)
        for errors in in_parallel(steps):
            yield from errors
        for path in self._own.sources:
            if self._is_left_out(path, self._own):
                message = "none of the port's build files names this file, so it is not built"
                yield self._finding(path, "warning", message)

    def _lost_folders(self, sources: Sequence[Path]) -> Iterator[Finding]:
        """Headers are looked for in the whole port, but its own build will not do that."""
        stated = {folder for one in self._original.stated for folder in one.include_dirs}
        for source in sources:
            for name in (self._own.name(Path(f)) for f in self._own.reach(source).guessed_dirs):
                if os.path.normpath(self._original.root / name) in stated:
                    message = f"this needs -I {name}, which only the original's build files state"
                    yield self._finding(source, "warning", message)

    def shown(self, path: Path | str) -> str:
        return self._own.shown(path)

    def _errors(self, path: Path, target: Target) -> list[Finding]:
        errors = errors_in(path, target, self._own.settings_for(path))
        twin = self._twin(path, self._own)
        reference = get_target(self._settings.reference_arch)
        if errors and twin and errors_in(twin, reference, self._original.settings_for(twin)):
            return []
        return [
            replace(
                one, path=self.shown(one.path), message=f"the port for {target.name}: {one.message}"
            )
            for one in errors
        ]

    @cached_property
    def _programs(self) -> dict[Project, list[Program]]:
        reference = get_target(self._settings.reference_arch)
        first = next((one for one in self._settings.targets if one.language == "hip"), reference)
        sides = [(self._own, first), *([(self._as_cuda, reference)] if self._as_cuda else [])]
        return {side: find_programs(side, self._sources(side), target) for side, target in sides}

    def _sources(self, project: Project) -> list[Path]:
        """Not those whose originals are not built either, nor those that its build leaves out."""
        all_stems = {self._stem(path, self._original) for path in self._original.sources}
        return [
            path
            for path in without_twins(project.sources, hip=project is self._own)
            if (self._twin(path, project) or self._stem(path, project) not in all_stems)
            and not self._is_left_out(path, project)
        ]

    def _stem(self, path: Path, project: Project) -> Path:
        return stem_of(Path(project.name(path)))

    @cached_property
    def _originals(self) -> dict[Path, Path]:
        return {self._stem(path, self._original): path for path in self._original_sources}

    def _twin(self, path: Path, project: Project) -> Path | None:
        return self._originals.get(self._stem(path, project))

    def _is_left_out(self, path: Path, project: Project) -> bool:
        """Only build files that list their sources, as the original's do, can leave one out."""
        if self._listed is None or stem_of(path).name in self._listed[1]:
            return False
        twin = self._twin(path, project)
        return all(
            stem_of(source).name in self._listed[0]
            for source in ([twin] if twin else self._original_sources)
        )

    @cached_property
    def _listed(self) -> tuple[set[str], set[str]] | None:
        """The stems of the files that the original's build files name, and the port's."""
        texts = ["\n".join(_build_files(one).values()) for one in (self._original, self._own)]
        if not texts[1] or _FINDS_FILES.search(texts[1]):
            return None
        before, after = ({stem_of(Path(n)).name for n in _file_names(text)} for text in texts)
        return before, after

    def _conflicts(self) -> Iterator[Finding]:
        project = self._own
        for path in (
            *project.with_suffix(SOURCE_SUFFIXES + HEADER_SUFFIXES),
            *_build_files(project),
        ):
            if marker := _CONFLICT.search(project.text(path)):
                message = "a merge conflict is not settled: keep what is right, delete the markers"
                yield self._finding(path, "error", message, marker)

    def _missing_files(self) -> Iterator[Finding]:
        """Sources that a build file names, and that only the original has."""
        present = {Path(name).name for name in (*self._own.listing.files, *self._own.listing.links)}
        gone = {path.name for path in self._original_sources} - present
        for path, text in _build_files(self._own).items():
            for name in sorted(gone.intersection(_file_names(text))):
                place = re.search(rf"(?<![\w+-]){re.escape(name)}\b", text)
                yield self._finding(path, "error", f"the port has no {name}", place)

    def _added_flags(self, project: Project) -> list[str]:
        """Those that neither the original's build nor its translation has."""
        before = " ".join(word for stated in self._original.stated for word in stated.words)
        translated = translate_flags(before, Style("", is_nvcc=True), lambda _: None)
        known = {*before.split(), *translated.split()}
        return [flag for one in project.stated for flag in one.code_flags if flag not in known]

    def _finding(
        self, path: Path, severity: Severity, message: str, place: re.Match[str] | None = None
    ) -> Finding:
        line = place.string.count("\n", 0, place.start()) + 1 if place else 1
        return Finding(self.shown(path), line, 1, RULE, severity, message)


def _build_files(project: Project) -> dict[Path, str]:
    """Their texts, with no comments."""
    paths = (project.root / name for name in project.listing.files if kind_of_build_file(name))
    return {path: re.sub("#.*", "", project.text(path)) for path in paths}


def _file_names(text: str) -> list[str]:
    return re.findall(r"[\w+-][\w.+-]*\.\w+", text)
