"""`workbench build` on a generated project, against compiling every file as HIP."""

import itertools
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks._harness import Ratio, seconds
from workbench.settings import Settings
from workbench.toolchain.commands import gpu_command
from workbench.toolchain.linking import library_flags, link_command
from workbench.toolchain.parallel import core_count

_HEADER = """#pragma once
struct Buffer { float *values; int count; };
"""
_KERNEL_FILE = """#include <hip/hip_runtime.h>
#include "buffer.h"

__global__ void smooth{n}(Buffer data) {{
  __shared__ float tile[256];
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  tile[threadIdx.x] = index < data.count ? data.values[index] : 0;
  __syncthreads();
  float total = /*kernel*/1;
  for (int step = 0; step < {n} % 7 + 2; step++) total += sqrtf(tile[(threadIdx.x + step) % 256]);
  if (index < data.count) data.values[index] = total;
}}

void step{n}(Buffer data) {{ smooth{n}<<<data.count / 256 + /*host*/1, 256>>>(data); }}
"""
_HOST_FILE = """#include <hip/hip_runtime_api.h>
#include <stdio.h>
#include "buffer.h"

void step{n}(Buffer data) {{
  float first;
  if (hipMemcpy(&first, data.values, sizeof first, hipMemcpyDeviceToHost) == hipSuccess)
    printf("step {n}: %g\\n", first);
}}
"""


def generate(folder: Path, files: int) -> None:
    """Half of the files have a kernel. The others, and the main file, are host code."""
    folder.mkdir()
    (folder / "buffer.h").write_text(_HEADER)
    numbers = range(files - 1)
    for n in numbers:
        name, text = (f"host{n}.cpp", _HOST_FILE) if n % 2 else (f"kernel{n}.hip", _KERNEL_FILE)
        (folder / name).write_text(text.format(n=n))
    declarations = "".join(f"void step{n}(Buffer);\n" for n in numbers)
    calls = "".join(f"  step{n}(data);\n" for n in numbers)
    main = f'#include "buffer.h"\n{declarations}int main() {{\n  Buffer data{{}};\n{calls}}}\n'
    (folder / "main.cpp").write_text(main)


def every_file_as_hip(project: Path, folder: Path) -> None:
    settings = Settings()
    target = settings.targets[0]

    def compile_one(source: Path) -> Path:
        output = folder / f"{source.stem}.o"
        subprocess.run([*gpu_command(target), "-O2", "-c", source, "-o", output], check=True)
        return output

    with ThreadPoolExecutor(core_count()) as pool:
        objects = list(pool.map(compile_one, [p for p in project.iterdir() if p.suffix != ".h"]))
    link = [*link_command(), *objects, *library_flags(target, settings), "-o", folder / "plain"]
    subprocess.run(link, check=True)


def build(project: Path) -> None:
    """The whole command, start-up included. Each project has its own cache, empty at first."""
    command = [sys.executable, "-m", "workbench.cli", "build", project, "-o", f"{project}.out"]
    environment = {**os.environ, "WORKBENCH_CACHE": f"{project}.cache"}
    subprocess.run(command, check=True, capture_output=True, env=environment)


def run() -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory(prefix="workbench-") as name:
        scratch = Path(name)
        small, large = scratch / "small", scratch / "large"
        generate(small, 40)
        plain = seconds(lambda: every_file_as_hip(small, scratch), repeats=1)
        clean = seconds(lambda: build(small), repeats=1)
        yield Ratio("speed-up of a clean build of 40 files", plain, clean, at_least=2)

        edited, digits = small / "kernel0.hip", itertools.count(2)
        for mark, what, least in (
            ("kernel", "a kernel edit", 20),
            ("host", "a host-only edit", 30),
        ):

            def edit(mark: str = f"/*{mark}*/") -> None:
                edited.write_text(edited.read_text().replace(mark, f"{mark}{next(digits)}"))

            after = seconds(lambda: build(small), before=edit)
            yield Ratio(f"speed-up after {what}", plain, after, at_least=least)
        yield Ratio("speed-up with no edit", plain, seconds(lambda: build(small)), at_least=100)

        generate(large, 400)
        each = seconds(lambda: build(large), repeats=1) / 400
        yield Ratio("cost of a file at 400 files, against 40", each, clean / 40, at_most=1)
