"""What the side panel and the launcher ask for."""

import contextlib
import os
import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from workbench import classroom
from workbench.classroom.lessons import WALKTHROUGH
from workbench.convert import Conversion, convert
from workbench.convert.output import output_names, relinked
from workbench.convert.store.mirror import conflicts_in, is_edited, is_port, written_record
from workbench.convert.store.records import digest
from workbench.convert.store.sources import stored_files
from workbench.errors import WorkbenchError
from workbench.files import read_source
from workbench.jupyter.editor.places import port_beside, port_folder
from workbench.jupyter.editor.projects import root_of
from workbench.jupyter.editor.request import Request
from workbench.jupyter.editor.stamps import stamped
from workbench.libraries.table import LIBRARIES
from workbench.project.folder import convert_project
from workbench.project.layout import HEADER_SUFFIXES, SOURCE_SUFFIXES, Project
from workbench.project.member import Member, build_root, project_root
from workbench.project.walk import is_generated
from workbench.settings_file import load_settings
from workbench.targets import Vendor
from workbench.toolchain.gpus import NoDevice, find_devices
from workbench.toolchain.locate import find_toolchain
from workbench.toolchain.process import run_process

_MOST_FILES, _MOST_FOLDERS = 500, 5000
_NO_SOURCES = ("node_modules", "cuda_compat")
_NAMES = "|".join(library.names for library in LIBRARIES if library.in_name_table)
_USES_CUDA = re.compile(rf"\b(?:{_NAMES})|#\s*include\s*[<\"]cuda|__(?:global|device)__")
_TESTS = re.compile(r"(?im)^\s*(enable_testing|include\s*\(CTest)|^(test|check)\s*:")
_VENDORS: dict[Vendor, str] = {"amd": "AMD GPUs", "nvidia": "NVIDIA GPUs"}


def project(request: Request) -> dict[str, Any]:
    root = root_of(request)
    folders = list(islice(_folders(root), _MOST_FOLDERS))
    paths = (folder / name for folder, names in folders for name in sorted(names))
    sources = list(islice((path for path in paths if _is_cuda(request, path)), _MOST_FILES + 1))
    listed = sources[:_MOST_FILES]
    build_files = (
        root / name for name in ("CMakeLists.txt", "Makefile") if (root / name).is_file()
    )
    copies = (port_folder(root, request.root) / source.relative_to(root) for source in listed)
    stamp = stamped(request, [*listed, *map(port_beside, listed), *copies])
    states = _states(listed, request.root)
    return stamp | {
        "root": request.name(root),
        "name": root.name,
        "hasTests": any(_TESTS.search(read_source(path).text) for path in build_files),
        "targets": list(load_settings(root).arch),
        "files": [
            {"path": str(path.relative_to(root)), "state": state} for path, state in states.items()
        ],
        "truncated": len(sources) > _MOST_FILES or len(folders) == _MOST_FOLDERS,
    }


def _folders(top: Path) -> Iterator[tuple[Path, list[str]]]:
    for folder, inner, names in os.walk(top):
        if is_generated(Path(folder), {*inner, *names}):
            inner.clear()
            continue
        inner[:] = sorted(name for name in inner if name[0] != "." and name not in _NO_SOURCES)
        yield Path(folder), names


def _is_cuda(request: Request, path: Path) -> bool:
    is_source = path.suffix in (*SOURCE_SUFFIXES, *HEADER_SUFFIXES) and ".hip" not in path.suffixes
    if not is_source or path.name[0] == "." or not path.is_file() or not request.holds(path):
        return False
    try:
        return path.suffix in (".cu", ".cuh") or bool(_USES_CUDA.search(read_source(path).text))
    except WorkbenchError:
        return False


def _states(sources: list[Path], top: Path) -> dict[Path, str]:
    """A source is ported if converting it now would write nothing, and finds no error."""
    states = {path: "in progress" if stored_files(path) else "not ported" for path in sources}
    root_above = cache(lambda folder: build_root(folder, top) or project_root(folder / "_", top))
    saved: list[tuple[Conversion, Path, dict[str, str]]] = []
    for root in {root_above(source.parent) for source in sources}:
        if is_port(folder := port_folder(root, top)):
            conversion = convert_project(Project(root, load_settings(root)), lambda _: None)
            saved.append((conversion, folder, {}))
    for source in (source for source in sources if port_beside(source).exists()):
        with contextlib.suppress(WorkbenchError):
            conversion = convert(source, Member(source, top, load_settings(source)).settings)
            saved.append((conversion, source.parent, output_names(conversion, port_beside(source))))
    for conversion, folder, names in saved:
        failing = {found.path for found in conversion.findings if found.severity == "error"}
        for file in (file for file in conversion.files if Path(file.path) in states):
            port = folder / (name := names.get(file.name, file.name))
            known = written_record(folder, name).get("digest")
            if not port.exists():
                continue
            if conflicts_in(read_source(port).text):
                state = "has a conflict"
            elif file.path in failing:
                state = "has errors"
            elif port == Path(file.path) or known == digest(file.encode(relinked(file, names))):
                is_own = known and is_edited(folder, name)
                state = "ported, then edited" if is_own else "ported"
            else:
                state = "changed since its port"
            states[Path(file.path)] = state
    return states


def machine(request: Request) -> list[tuple[str, str]]:
    try:
        toolchain = find_toolchain()
        version = run_process([toolchain.tool("clang++"), "--version"], timeout=30).stdout
        facts = [
            ("Compiler", version.partition("\n")[0].partition(" (")[0]),
            ("ROCm", f"{toolchain.rocm.version}, in {toolchain.rocm.root}"),
        ]
    except WorkbenchError as error:
        facts = [("Toolchain", str(error))]
    settings = load_settings(request.path)
    for vendor, name in _VENDORS.items():
        try:
            facts.append((name, ", ".join(map(str, find_devices(vendor, settings)))))
        except NoDevice:
            facts.append((name, "none: programs run on the simulator"))
    return facts


def install_course(request: Request) -> dict[str, str]:
    """Into `lessons/`, unless the folder is a copy of the course already."""
    here = request.path
    folder = here if (here / WALKTHROUGH).exists() else request.inside(here / "lessons")
    return {"name": str(classroom.install(folder).relative_to(here))}
