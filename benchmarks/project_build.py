"""`workbench build` beside Ninja, set up as CMake would: one compile a file, with its headers."""

import itertools
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks._harness import Ratio, seconds
from benchmarks._project import generate
from workbench import api
from workbench.settings import Settings
from workbench.toolchain.commands import cxx_command, gpu_command
from workbench.toolchain.linking import library_flags, link_command
from workbench.toolchain.locate import find_toolchain
from workbench.toolchain.parallel import core_count

STAGES = 4
_EDITS = (
    ("an edit to a kernel", "stage0.cu", "/*kernel*/", 1),
    ("an edit to host code in a kernel's file", "stage0.cu", "/*host*/", 1.5),
    ("an edit to a header of all files", "image.h", "/*header*/", 1),
)


def write_ninja_file(project: Path, folder: Path) -> None:
    """`.cu` files compile as HIP, and `.cpp` files as plain C++."""
    settings = Settings()
    target = settings.targets[0]
    lines = []
    for rule, compiler in (("cu", gpu_command(target)), ("cpp", cxx_command())):
        command = f"{shlex.join(compiler)} -std=c++17 -O2 -MD -MF $out.d -c $in -o $out"
        lines += [f"rule {rule}", f"  command = {command}", "  depfile = $out.d", "  deps = gcc"]
    libraries = shlex.join(library_flags(target, settings))
    lines += ["rule link", f"  command = {shlex.join(link_command())} $in {libraries} -o $out"]
    sources = sorted(path for path in project.iterdir() if path.suffix in (".cu", ".cpp"))
    lines += (f"build {path.stem}.o: {path.suffix[1:]} {path}" for path in sources)
    lines.append(f"build program: link {' '.join(f'{path.stem}.o' for path in sources)}")
    folder.mkdir()
    (folder / "build.ninja").write_text("\n".join([*lines, ""]))


def run() -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory(prefix="workbench-") as name:
        scratch = Path(name)
        project = scratch / "port"
        generate(scratch / "cuda", STAGES)
        api.convert(scratch / "cuda", project, settings=Settings())
        write_ninja_file(project, scratch / "ninja")

        def ninja() -> None:
            command = [find_toolchain().tool("ninja"), "-j", str(core_count())]
            subprocess.run(command, cwd=scratch / "ninja", check=True, capture_output=True)

        def build() -> None:
            """The whole command, start-up included, with a cache that is empty at first."""
            command = [
                sys.executable,
                "-m",
                "workbench.cli",
                "build",
                project,
                "-o",
                scratch / "out",
            ]
            environment = {**os.environ, "WORKBENCH_CACHE": str(scratch / "cache")}
            subprocess.run(command, check=True, capture_output=True, env=environment)

        clean = seconds(ninja, repeats=1), seconds(build, repeats=1)
        yield Ratio("Ninja's time to ours: a clean build", *clean)
        digits = itertools.count(2)
        for what, file, mark, least in _EDITS:
            text = (project / file).read_text()
            (project / file).write_text(text.replace(mark, f"{mark}{next(digits)} + ", 1))
            times = seconds(ninja, repeats=1), seconds(build, repeats=1)
            yield Ratio(f"... {what}", *times, at_least=least)
        yield Ratio("... no edit", seconds(ninja), seconds(build))
