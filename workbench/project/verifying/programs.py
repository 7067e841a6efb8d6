"""A project's programs, each with the files and the flags that it is built from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from workbench.project.layout import Project
from workbench.project.products import Product, needed_files, program_names, shared_settings
from workbench.settings import Settings
from workbench.targets import Target
from workbench.verify.saved_port import SavedPort


@dataclass(frozen=True)
class Program:
    names: tuple[str, ...]
    files: tuple[Path, ...]
    """The first has `main`."""
    settings: Settings
    port: SavedPort | None = None

    def with_defines(self, defines: Sequence[str]) -> "Program":
        settings = replace(self.settings, defines=(*self.settings.defines, *defines))
        return replace(self, settings=settings)


def find_programs(project: Project, sources: Sequence[Path], target: Target) -> list[Program]:
    mains = [source for source in sources if project.has_main(source)]
    others = tuple(source for source in sources if source not in mains)
    programs = []
    for main, names in program_names(project, mains).items():
        files = [main, *others]
        if len(mains) > 1:
            files = needed_files(project, Product(main, main, others), target)
        programs.append(Program(names, tuple(files), shared_settings(project, files)))
    return programs


def without_twins(sources: Sequence[Path], *, hip: bool) -> list[Path]:
    """Where a file is there both as CUDA and as `.hip`, only the one or the other."""
    is_hip = {path: ".hip" in path.suffixes for path in sources}
    kept = {stem_of(path) for path in sources if is_hip[path] == hip}
    return [path for path in sources if is_hip[path] == hip or stem_of(path) not in kept]


def stem_of(path: Path) -> Path:
    """The same for `a.cu`, `a.hip`, `a.cu.hip` and `a.hip.cpp`."""
    path = path.with_suffix("")
    return path.with_suffix("") if path.suffix in (".cu", ".hip") else path
