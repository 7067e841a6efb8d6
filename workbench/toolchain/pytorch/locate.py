"""Find a Python with a PyTorch that the simulator can use, or install one."""

import json
import re
import shutil
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.progress import Progress
from workbench.toolchain.locate import STAMP, home
from workbench.toolchain.process import run_process

SERIES = "2.13"
"""The simulated device is built on PyTorch's inner interfaces, which change with each series."""

_PACKAGES = (f"torch=={SERIES}.0+cpu", "pytest", "setuptools", "numpy", "expecttest")
_ADVICE = "`workbench setup --torch` installs one, and leaves your own packages as they are"
_INSTALL_SECONDS = 3600
_PROBE = """
import importlib.util, json, sys, sysconfig
found = importlib.util.find_spec("torch")
headers = sysconfig.get_path("include", "posix_prefix")
print(json.dumps([sys.executable, sys.implementation.cache_tag, headers, found and found.origin]))
"""


@dataclass(frozen=True)
class PyTorch:
    python: str
    python_headers: Path
    folder: Path
    """That of the package `torch`."""
    build: str
    """The text of its `version.py`."""

    @property
    def is_ours(self) -> bool:
        """Whether `install_pytorch` put it there, so that Python must be told of it."""
        return self.folder.is_relative_to(home())

    @property
    def version(self) -> str:
        return self._field("__version__") or "of an unknown version"

    @property
    def problem(self) -> str | None:
        """Why it cannot be used, as the rest of "PyTorch 2.0 ..."."""
        if vendor := next(filter(self._field, ("cuda", "hip", "xpu")), None):
            return f"is built for {vendor.upper()}"
        if not self.version.startswith(f"{SERIES}."):
            return "is of another series"
        if not (self.folder / "include/ATen/cuda").is_dir():
            return "came without its headers"
        return None

    def _field(self, name: str) -> str | None:
        found = re.search(rf"(?m)^{name}\b[^=\n]*= *['\"](.+)['\"]", self.build)
        return found[1] if found else None


@dataclass(frozen=True)
class _Python:
    program: str
    tag: str
    headers: str
    torch: str | None

    @property
    def private_folder(self) -> Path:
        return home() / "pytorch" / self.tag

    def pytorches(self) -> list[PyTorch]:
        folders = [Path(self.torch).parent] if self.torch else []
        folders += [self.private_folder / "torch"] * (self.private_folder / STAMP).exists()
        return [
            PyTorch(self.program, Path(self.headers), folder, (folder / "version.py").read_text())
            for folder in folders
            if (folder / "version.py").is_file()
        ]


@cache
def _probe(program: str) -> _Python | None:
    result = run_process([program, "-c", _PROBE], timeout=60, cwd=Path("/"))
    return None if result.status else _Python(*json.loads(result.stdout.splitlines()[-1]))


def _pythons() -> list[_Python]:
    """The one on the path comes first, since it has the packages that the project needs."""
    on_path = shutil.which("python") or shutil.which("python3") or sys.executable
    return list(filter(None, map(_probe, dict.fromkeys([on_path, sys.executable]))))


def usable_pytorch() -> PyTorch | None:
    found = (one for python in _pythons() for one in python.pytorches())
    return next((one for one in found if not one.problem), None)


def find_pytorch(*, in_this_python: bool = False) -> PyTorch:
    """Raises `WorkbenchError`, which says what is wrong with the one that there is."""
    pythons = filter(None, [_probe(sys.executable)]) if in_this_python else _pythons()
    found = [one for python in pythons for one in python.pytorches()]
    if usable := next((one for one in found if not one.problem), None):
        return usable
    lack = "there is none"
    if found:
        lack = f"PyTorch {found[0].version} in {found[0].folder.parent} {found[0].problem}"
    raise WorkbenchError(f"this needs the CPU build of PyTorch {SERIES}, but {lack}; {_ADVICE}")


def install_pytorch(progress: Progress) -> None:
    """Into a folder of the workbench's own, unless a usable one is there."""
    pythons = _pythons()
    if found := usable_pytorch():
        progress(f"Using PyTorch {found.version} in {found.folder.parent}")
    else:
        _install(pythons[0], progress)
    # A notebook can import only what the workbench's own Python has.
    if all(one.problem for one in pythons[-1].pytorches()):
        _install(pythons[-1], progress)


def _install(python: _Python, progress: Progress) -> None:
    folder = python.private_folder
    progress(f"Installing PyTorch {SERIES} for the CPU, and pytest, into {folder}")
    shutil.rmtree(folder, ignore_errors=True)
    pip = [python.program, "-m", "pip", "install", "--quiet", "--only-binary=:all:"]
    result = run_process([*pip, f"--target={folder}", *_PACKAGES], timeout=_INSTALL_SECONDS)
    if result.status:
        shutil.rmtree(folder, ignore_errors=True)
        said = result.abnormal_end or "".join(result.stderr.strip().splitlines()[-1:])
        raise WorkbenchError(
            f"pip cannot install {_PACKAGES[0]}: {said}\nIf your package index lacks that build, "
            "set PIP_EXTRA_INDEX_URL to the address that PyTorch's install page gives for the CPU."
        )
    (folder / STAMP).touch()
