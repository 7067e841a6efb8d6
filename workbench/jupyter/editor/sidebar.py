"""What the side panel and the launcher ask for."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from workbench.convert.choices import choices_path
from workbench.errors import WorkbenchError
from workbench.jupyter import course
from workbench.jupyter.course.lessons import WALKTHROUGH
from workbench.jupyter.editor.request import Request
from workbench.settings_file import load_settings
from workbench.targets import Vendor
from workbench.toolchain.locate import find_toolchain
from workbench.toolchain.process import run_process
from workbench.verify.gpu.devices import NoDevice, find_devices

_MOST_FILES, _MOST_FOLDERS = 500, 5000
_VENDORS: dict[Vendor, str] = {"amd": "AMD GPUs", "nvidia": "NVIDIA GPUs"}


def project(request: Request) -> dict[str, Any]:
    folders = list(islice(_folders(request.path), _MOST_FOLDERS))
    sources = [
        folder / name
        for folder, names in folders
        for name in sorted(names)
        if name.endswith((".cu", ".cuh")) and ".hip." not in name and name[0] != "."
    ]
    files = [
        {"path": str(source.relative_to(request.path)), "state": _state(source)}
        for source in sources[:_MOST_FILES]
        if source.is_file() and request.holds(source)
    ]
    return {
        "files": files,
        "truncated": len(sources) > _MOST_FILES or len(folders) == _MOST_FOLDERS,
    }


def _folders(top: Path) -> Iterator[tuple[Path, list[str]]]:
    for folder, inner, names in os.walk(top):
        inner[:] = sorted(name for name in inner if name[0] != "." and name != "node_modules")
        yield Path(folder), names


def _state(source: Path) -> str:
    port = source.with_suffix(".hip" if source.suffix == ".cu" else f".hip{source.suffix}")
    inputs = [path for path in (source, choices_path(source)) if path.exists()]
    if not port.exists():
        return "in progress" if len(inputs) > 1 else "not ported"
    is_newer = all(port.stat().st_mtime_ns >= path.stat().st_mtime_ns for path in inputs)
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
    return {"name": str(course.install(folder).relative_to(here))}
