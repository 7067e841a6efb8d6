"""The programs and libraries that a project's sources make."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from workbench.errors import WorkbenchError
from workbench.project.buildfiles import kind_of_build_file
from workbench.project.layout import Project
from workbench.project.linkage import NM_FLAGS, FileSymbols, Symbols, program_files
from workbench.settings import Settings
from workbench.targets import Target
from workbench.toolchain.diagnostics import CompileError, run_tool
from workbench.toolchain.locate import find_toolchain
from workbench.toolchain.parallel import in_parallel
from workbench.toolchain.passes import Side, is_plain_cxx, run_pass

LIBRARY_SUFFIXES = (".a", ".so", ".bc")


@dataclass(frozen=True)
class Product:
    path: Path
    main: Path | None
    """Set for one of several programs, which takes only those of `others` that it needs."""
    others: tuple[Path, ...]

    @property
    def files(self) -> tuple[Path, ...]:
        return (self.main, *self.others) if self.main else self.others


def compiled_sources(project: Project) -> list[Path]:
    """Those that the compilation database lists, or with none, all."""
    listed = [source for source in project.sources if source in project.database]
    if not project.sources:
        raise WorkbenchError(f"{project.given_root} has no source files")
    return listed or project.sources


def find_products(project: Project, output: Path) -> list[Product]:
    """A library takes the files with no `main`. Several programs go in the folder `output`."""
    sources = compiled_sources(project)
    mains = [source for source in sources if project.has_main(source)]
    others = tuple(source for source in sources if source not in mains)
    if output.suffix in LIBRARY_SUFFIXES:
        if not others:
            raise WorkbenchError(f"every source in {project.given_root} has a main(): no library")
        return [Product(output, None, others)]
    if not mains:
        raise WorkbenchError(
            f"no source in {project.given_root} has a main(); for a library, name the output "
            "libNAME.a or libNAME.so"
        )
    names = program_names(project, mains)
    if len(mains) == 1:
        path = output / names[mains[0]][0] if output.is_dir() else output
        return [Product(path, None, (*mains, *others))]
    if output.is_file():
        raise WorkbenchError(f"the project has {len(mains)} programs, so {output} must be a folder")
    return [Product(output / names[main][0], main, others) for main in mains]


def program_names(project: Project, mains: Sequence[Path]) -> dict[Path, tuple[str, ...]]:
    """What a build file calls each; then its file's name, or for `main.cu` its folder's.

    A name that several would have goes to none. The last resort is the whole path.
    """

    def plain(main: Path) -> str:
        folder = main.parent.parent if main.parent.name == "src" else main.parent
        return folder.name if main.stem == "main" else main.stem

    names = {
        main: dict.fromkeys([*_names_in_build_files(project, main), plain(main)]) for main in mains
    }
    counts = Counter(name for own in names.values() for name in own)
    return {
        main: tuple(name for name in own if counts[name] == 1)
        or (project.name(main).replace("/", "_"),)
        for main, own in names.items()
    }


def _names_in_build_files(project: Project, main: Path) -> Iterator[str]:
    """What the project's own build calls the program, where a rule names its main file."""
    stem = re.escape(main.stem)
    patterns = (
        rf"add_executable\s*\(\s*([\w.+-]+)\s[^)]*\b{stem}\{main.suffix}\b",
        rf"(?m)^(?:\w+/)?(?!all\b)([\w+-]+)\s*:[^=\n]*\b{stem}(?:\.o|\{main.suffix})\b",
    )
    for name in filter(kind_of_build_file, project.listing.files):
        if main.is_relative_to((project.root / name).parent):
            text = project.text(project.root / name)
            yield from (found for pattern in patterns for found in re.findall(pattern, text))


def needed_files(project: Project, product: Product, target: Target) -> list[Path]:
    """The sources of one product, by the symbols of cached passes for `target`."""
    if not product.main or not product.others:
        return list(product.files)
    steps = (partial(_symbols, path, target, project.settings_for(path)) for path in product.files)
    symbols = dict(zip(product.files, in_parallel(steps), strict=True))
    return program_files(product.main, product.others, symbols)


def _symbols(source: Path, target: Target, settings: Settings) -> FileSymbols:
    def read(side: Side, *flags: str) -> Symbols:
        output = run_pass(source, target, side, ["-c", *flags], settings).output
        return Symbols.parse(
            run_tool([find_toolchain().tool("llvm-nm"), *NM_FLAGS, output], source)
        )

    try:
        if is_plain_cxx(source):
            return FileSymbols(read("plain"))
        return FileSymbols(
            read("host"), read("device", "-emit-llvm", "-Xclang", "-disable-llvm-passes")
        )
    except CompileError:
        return FileSymbols(Symbols())  # It must not stop the programs that do not need it.


def shared_settings(project: Project, files: Sequence[Path]) -> Settings:
    """The flags of all these files together, for a step that takes one set."""
    each = [project.settings_for(path) for path in files]
    merged: dict[str, Any] = {
        name: tuple(dict.fromkeys(value for own in each for value in getattr(own, name)))
        for name in ("include_dirs", "defines", "flags")
    }
    return replace(each[0], **merged)
