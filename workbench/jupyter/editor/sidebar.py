"""What the side panel and the launcher ask for."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from workbench import classroom
from workbench.classroom.lessons import WALKTHROUGH
from workbench.convert.choices import choices_path
from workbench.errors import WorkbenchError
from workbench.files import read_source
from workbench.jupyter.editor.places import port_beside, port_folder
from workbench.jupyter.editor.request import Request
from workbench.project.layout import HEADER_SUFFIXES, SOURCE_SUFFIXES
from workbench.project.member import Member, build_root, project_root
from workbench.project.mirror import RECORD
from workbench.project.walk import is_generated
from workbench.settings import Settings
from workbench.settings_file import load_settings
from workbench.targets import Vendor
from workbench.toolchain.gpus import NoDevice, find_devices
from workbench.toolchain.locate import find_toolchain
from workbench.toolchain.process import run_process

_MOST_FILES, _MOST_FOLDERS = 500, 5000
_NO_SOURCES = ("node_modules", "cuda_compat")
_USES_CUDA = re.compile(
    r"\bcu(?:da|blas|fft|rand)[A-Z]|#\s*include\s*[<\"]cuda|__(?:global|device)__"
)
_VENDORS: dict[Vendor, str] = {"amd": "AMD GPUs", "nvidia": "NVIDIA GPUs"}


def project(request: Request) -> dict[str, Any]:
    folders = list(islice(_folders(request.path), _MOST_FOLDERS))
    paths = [folder / name for folder, names in folders for name in sorted(names)]
    ports = (path for path in paths if ".hip" in path.suffixes and request.holds(path))
    users = _ports_by_header(islice(ports, _MOST_FILES), request.root)
    sources = list(islice((path for path in paths if _is_cuda(request, path)), _MOST_FILES + 1))
    root_of = cache(lambda folder: build_root(folder, request.root))
    files = [
        {
            "path": str(source.relative_to(request.path)),
            "state": _state(source, root_of(source.parent), request.root, users.get(source)),
        }
        for source in sources[:_MOST_FILES]
    ]
    return {
        "files": files,
        "truncated": len(sources) > _MOST_FILES or len(folders) == _MOST_FOLDERS,
    }


def _folders(top: Path) -> Iterator[tuple[Path, list[str]]]:
    for folder, inner, names in os.walk(top):
        if is_generated({*inner, *names}):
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


def _ports_by_header(ports: Iterable[Path], top: Path) -> dict[Path, Path]:
    """A header that needs no change has no port of its own: other ports include it as it is."""
    members: dict[Path, Member] = {}
    users: dict[Path, Path] = {}
    for port in ports:
        with contextlib.suppress(WorkbenchError):
            root = project_root(port, top)
            members[root] = member = members.get(root) or Member(port, top, Settings())
            users |= dict.fromkeys(member.with_headers([port]), port)
    return users


def _state(source: Path, root: Path | None, top: Path, used_by: Path | None) -> str:
    port = saved = port_beside(source)
    if used_by and not port.exists():
        port = saved = used_by
    if root and (copy := port_folder(root, top) / source.relative_to(root)).exists():
        port, saved = copy, port_folder(root, top) / RECORD
    inputs = [path for path in (source, choices_path(source)) if path.exists()]
    if not (port.exists() and saved.exists()):
        return "in progress" if len(inputs) > 1 else "not ported"
    is_newer = all(saved.stat().st_mtime_ns >= path.stat().st_mtime_ns for path in inputs)
    return "ported" if is_newer else "changed since its port"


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
