"""Verifying a PyTorch extension again after an edit, against one plain `setup.py` build of it."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks._harness import ROOT, Ratio, seconds
from workbench import api
from workbench.project.shell.pytorch import with_pytorch
from workbench.project.shell.rocm import rocm_variables
from workbench.settings import Settings
from workbench.toolchain.pytorch.headers import headers_of
from workbench.toolchain.pytorch.locate import find_pytorch

_CASE = ROOT / "tests/cases/torch_extension"
_KERNEL = "csrc/rownorm.cu"


def run() -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory(prefix="workbench-") as scratch:
        project = Path(shutil.copytree(_CASE, Path(scratch, "cuda")))

        def edit() -> None:
            """A change to the kernel that no cache has seen, and that its tests bear."""
            guarded = f"rsqrt(Sum({secrets.randbelow(10**6) + 1}e-30) + "
            text = (_CASE / _KERNEL).read_text().replace("rsqrt(", guarded)
            assert guarded in text
            (project / _KERNEL).write_text(text)

        def verify() -> None:
            command = [sys.executable, "-m", "workbench.cli", "verify", project, "--tests"]
            subprocess.run(command, check=True, stdin=subprocess.DEVNULL, capture_output=True)

        verify()
        again = seconds(verify, repeats=1, before=edit)
        api.convert(project, port := Path(scratch, "hip"))
        yield Ratio("verify an extension after an edit", again, _plain_build(port), at_most=0.5)


def _plain_build(port: Path) -> float:
    """With hipcc, g++ and Ninja, as on ROCm, and for one target."""
    settings, pytorch = Settings(), find_pytorch()
    variables = with_pytorch(rocm_variables(settings), pytorch, settings.targets[0])
    variables |= {"CXX": "g++", "CPLUS_INCLUDE_PATH": str(headers_of(pytorch).root / "hip")}
    command = ["python", "setup.py", "build_ext", "--inplace"]
    options = {"cwd": port, "env": os.environ | variables, "capture_output": True}
    return seconds(lambda: subprocess.run(command, check=True, **options), repeats=1)
