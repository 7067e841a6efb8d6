"""What a project's CMake must be told, so that it builds its tests and their GPU code."""

import re
from collections.abc import Callable
from pathlib import Path

from workbench.project.building.side import Side
from workbench.toolchain.process import ProcessResult

_CUDA_20 = [f"CMAKE_CUDA20_{kind}_COMPILE_OPTION" for kind in ("STANDARD", "EXTENSION")]
FOR_OLDER_CMAKE = (
    *(f"-D{name}=-std=c++20" for name in _CUDA_20),
    f"-DCMAKE_TRY_COMPILE_PLATFORM_VARIABLES={';'.join(_CUDA_20)}",
)
"""Before 3.25.2 it does not know that nvcc takes C++20."""

_DECLARED = re.compile(r"(?i)option\s*\(\s*(\w+)|\bset\s*\(\s*(\w+)\s+\S+\s+CACHE\s+BOOL\b")
_ASKED = re.compile(r"(?i)\bif\s*\(\s*(?:\$\{)?((?:\w+_)?(?:WITH|BUILD|ENABLE|USE)_\w+)\}?\s*\)")
_DEFAULTED = re.compile(r"(?i)\bif\s*\(\s*NOT\s+(?:DEFINED\s+)?(\w+)\s*\)\s*set\s*\(\s*\1\s")
_ASSIGNED = re.compile(r"(?i)\bset\s*\(\s*(\w+)")
_TURNS_ON = re.compile(
    r"(?i)(?:^|_)(?:(?:UNIT_?)?TEST(?:S|ING)?(?:_ENABLED?)?"
    r"|(?:USE|WITH|ENABLE|BUILD)_(?:CUDA|GPU)|(?:CUDA|GPU)_(?:ENABLED?|SUPPORT))$"
)
_MEANS_ANOTHER = re.compile(r"(?i)DISABLE|(?:^|_)(?:NO|SKIP|SYSTEM|EXTERNAL|INSTALL|DOWNLOAD)_")
_FAILED_DOWNLOAD = re.compile(r"Build step for ([\w-]+) failed")
_PACKAGES = {"googletest": "GTest", "gtest": "GTest", "catch2": "Catch2", "eigen": "Eigen3"}
_INSTALLED = Path(__file__).with_name("installed.cmake")


def for_tests(text: str) -> list[str]:
    """The options to turn on, given all its CMake. Some are asked for, and declared nowhere."""
    declared = [option or cached for option, cached in _DECLARED.findall(text)]
    declared += _DEFAULTED.findall(text)
    assigned = set(_ASSIGNED.findall(text))
    names = [*declared, *(name for name in _ASKED.findall(text) if name not in assigned)]
    return [name for name in names if _TURNS_ON.search(name) and not _MEANS_ANOTHER.search(name)]


def with_installed(side: Side, command: Callable[[list[str]], list[str]]) -> ProcessResult:
    """Run `command`, which takes more arguments for CMake, until no download is what stops it."""
    added: list[str] = []
    while (result := side.run(command(added))).status:
        if (local := _for_failed_download(side, result.stderr)) is None or local in added:
            break
        added.append(local)
    return result


def _for_failed_download(side: Side, log: str) -> str | None:
    """The argument that puts the machine's own package in place of one that cannot be fetched."""
    if not (found := _FAILED_DOWNLOAD.search(log)):
        return None
    name = found[1]
    folder = side.home / "installed" / name
    folder.mkdir(parents=True, exist_ok=True)
    text = _INSTALLED.read_text().replace("@PACKAGE@", _PACKAGES.get(name, name))
    (folder / "CMakeLists.txt").write_text(text.replace("@NAME@", name))
    return f"-DFETCHCONTENT_SOURCE_DIR_{name.upper()}={folder}"


def not_downloaded(side: Side) -> list[str]:
    return sorted(path.name for path in side.home.glob("installed/*"))
