"""The port whose tests run: a saved one as it stands, or a fresh conversion."""

import threading
from collections.abc import Sequence, Set
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from workbench.backends.faults import Locate, unmoved
from workbench.backends.porting import locator
from workbench.backends.protocol import Port
from workbench.convert import Conversion
from workbench.errors import WorkbenchError
from workbench.findings import Finding, has_errors
from workbench.progress import Progress
from workbench.project.building import steps
from workbench.project.building.side import Side
from workbench.project.building.systems import BuildSystem, choose_system
from workbench.project.folder import convert_project
from workbench.project.layout import HEADER_SUFFIXES, SOURCE_SUFFIXES, Project
from workbench.project.output import write_project
from workbench.settings import Settings
from workbench.source.hip_switches import hip_switches, is_still_cuda, switched_off, switched_on
from workbench.targets import Target, get_target
from workbench.toolchain.cache import digest
from workbench.verify.saved_port import serves_both_vendors

_ONE_SOURCE_SWITCH = "USE_HIP"


class PortUnderTest:
    def __init__(
        self,
        original: Project,
        saved: Path | None,
        work: Path,
        build: str | None,
        say: Progress,
        unbuilt: Set[Path],
    ) -> None:
        """`unbuilt` has the CUDA sources that the original's build did not compile."""
        self.original, self._build, self._say, self._unbuilt = original, build, say, unbuilt
        self._work = work / (f"saved-{digest(saved.resolve())[:8]}" if saved else "converted")
        self.conversion: Conversion | None = None
        self.alone: dict[Target, Conversion] = {}
        """If the conversion has errors, that for each target alone, which may not have them."""
        self.locate: Locate = unmoved
        settings, folder = original.settings, saved or self._work / "port"
        if not saved:
            say("converting the project")
            self.conversion = convert_project(original, say, unbuilt)
            write_project(original, self.conversion, folder, lambda _: None, overwrite=True)
            self.locate = locator({folder / file.name: file for file in self.conversion.files})
            if has_errors(self.conversion.findings) and len(settings.targets) > 1:
                self.alone = {
                    one: _converted_for(original, one, unbuilt) for one in settings.targets
                }
        self._settings = original.settings_in_copy(settings, folder.resolve())
        self.project = Project(folder, self._settings, without=original.root)
        code = self.project.with_suffix(SOURCE_SUFFIXES + HEADER_SUFFIXES)
        texts = list(map(self.project.text, code))
        self.serves_both = serves_both_vendors(texts, settings)
        has_branches = saved and (self.project.root == original.root or is_still_cuda(texts))
        self.switches = hip_switches(texts) if has_branches else []
        self._is_saved = bool(saved)
        self._variants: dict[tuple[str, Settings], Side] = {}
        self._lock = threading.Lock()

    @cached_property
    def targets(self) -> tuple[Target, ...]:
        """The chosen ones, and the original's too if the port must still work as CUDA."""
        chosen = self._settings.targets
        if self.serves_both and all(target.language == "hip" for target in chosen):
            return (*chosen, get_target(self._settings.reference_arch))
        return chosen

    @cached_property
    def system(self) -> BuildSystem:
        return choose_system(self.project, self._build)

    @cached_property
    def host_files(self) -> tuple[tuple[Path, Path], ...]:
        """The plain sources that the port has changed, each with its port."""
        plain = (one for one in self.original.sources if one.suffix != ".cu")
        pairs = ((one, self.project.root / self.original.name(one)) for one in plain)
        return tuple(
            (ours, theirs)
            for ours, theirs in pairs
            if theirs.is_file() and self.original.text(ours) != self.project.text(theirs)
        )

    def build(self, target: Target, first_headers: Sequence[str] = ()) -> Side:
        """Its `errors` say whether that worked. Folders `first_headers` make a second copy."""
        project, settings = self.project, switched_off(self._settings)
        if target.language == "hip":
            own = [*self.switches, *([_ONE_SOURCE_SWITCH] if self.serves_both else [])]
            settings = switched_on(self._settings, list(dict.fromkeys(own)))
        elif not self._is_saved and not self.serves_both:
            project, settings = self.original, switched_off(self.original.settings)
        settings = replace(settings, include_dirs=(*first_headers, *settings.include_dirs))
        with self._lock:
            if not (side := self._variants.get((target.name, settings))):
                name = target.name.replace(":", "_") + ("-2" if first_headers else "")
                title = f"the port for {target.name}"
                side = Side(title, project, target, settings, self._work / name, self._say)
                if steps.configure(side, self.system):
                    steps.build(side, self.system)
                self._variants[target.name, settings] = side
        return side

    def of_process(self, side: Side, sources: Sequence[Path], original: Sequence[Path]) -> Port:
        """For a process whose device code came from `sources`, and in the CUDA from `original`."""
        settings = self.original.settings_in_copy(self.settings_of(original), side.project.root)
        settings = replace(settings, defines=(*settings.defines, *side.switches))
        with self._lock:
            if self.conversion and not self._unbuilt.isdisjoint(original):  # A test compiled it.
                self._unbuilt = self._unbuilt - set(original)
                self.conversion = convert_project(self.original, self._say, self._unbuilt)
                self.alone = {
                    one: _converted_for(self.original, one, self._unbuilt) for one in self.alone
                }
        findings = self.findings_in(self.conversion, original)
        return Port(tuple(sources), settings, lambda: findings, self.locate)

    def settings_of(self, original: Sequence[Path]) -> Settings:
        """What it takes to read these sources of the original together."""
        each = [self.original.settings_for(source) for source in original]
        folders = (folder for one in each for folder in one.include_dirs)
        defines = (define for one in each for define in one.defines)
        return replace(
            self.original.settings,
            include_dirs=tuple(dict.fromkeys(folders)),
            defines=tuple(dict.fromkeys(defines)),
        )

    def findings_in(
        self, conversion: Conversion | None, sources: Sequence[Path]
    ) -> tuple[Finding, ...]:
        """The conversion's, in these sources of the original and in their headers."""
        project = self.original
        files = [*sources, *(one for path in sources for one in project.reach(path).headers)]
        names = set(map(project.shown, files))
        return tuple(
            one for one in (conversion.findings if conversion else ()) if one.path in names
        )

    def shown(self, finding: Finding) -> Finding:
        """With the path by which the user knows its file. A fresh port's is the original's."""
        path = Path(finding.path)
        if not self._is_saved and path.is_relative_to(self.project.root):
            path = self.original.root / self.project.name(path)
        name = self.project.shown(path) if self._is_saved else str(path)
        return replace(finding, path=self.original.shown(name), line=max(finding.line, 1))


def _converted_for(project: Project, target: Target, unbuilt: Set[Path]) -> Conversion:
    alone = Project(project.given_root, replace(project.settings, arch=(target.name,)))
    alone.database = project.database
    return convert_project(alone, lambda _: None, unbuilt)


def check_saved_port(folder: Path) -> None:
    if not folder.is_dir():
        problem = "is a file" if folder.exists() else "does not exist"
        raise WorkbenchError(f"the port of a project is a folder, but {folder} {problem}")
