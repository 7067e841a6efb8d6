"""The headers of PyTorch's CUDA and ROCm builds, made from those that its CPU build ships.

They lie in the cache, behind links, so that they count as the toolchain's and not as the user's.
"""

import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.targets import Language
from workbench.toolchain.cache import file_digest, kept_folder
from workbench.toolchain.process import run_process
from workbench.toolchain.pytorch import abridged
from workbench.toolchain.pytorch.locate import PyTorch

_OF_PYTORCH = re.compile(r"(?:torch|ATen|c10|TH[CH])/")
_RENAMED = ("ATen/cuda", "ATen/native/cuda", "c10/cuda")
_CHANGED_IN_PLACE = ("torch/csrc/cuda", "torch/csrc/stable", "torch/csrc/inductor/aoti_torch/c")
_HIPIFY_SECONDS = 600
# Its hipify is plain Python, and needs none of the rest of PyTorch.
_HIPIFY = """
import sys, types
sys.modules["hipify"] = package = types.ModuleType("hipify")
package.__path__, folder = sys.argv[1:2], sys.argv[2]
from hipify.hipify_python import hipify
hipify(folder, output_directory=folder, hip_clang_launch=True, show_progress=False)
"""
_ATOMICS = "#include <ATen/cuda/Atomic.cuh>\n"
_LEFT_OUT = {
    "c10/cuda/impl/cuda_cmake_macros.h": "#define C10_CUDA_BUILD_SHARED_LIBS\n",
    "THC/THCAtomics.cuh": _ATOMICS,
    "THC/THCDeviceUtils.cuh": "#include <ATen/ceil_div.h>\n#include <ATen/cuda/DeviceUtils.cuh>\n",
    "ATen/cuda/CUDAConfig.h": """\
#define AT_CUDNN_ENABLED() 0
#define AT_CUSPARSELT_ENABLED() 0
#define AT_MAGMA_ENABLED() 0
#ifdef USE_ROCM
#define AT_ROCM_ENABLED() 1
#else
#define AT_ROCM_ENABLED() 0
#endif
""",
}
"""What only the builds for GPUs have."""


@dataclass(frozen=True)
class Headers:
    root: Path

    def flags(self, language: Language) -> tuple[str, ...]:
        folders = (language, "include", "include/torch/csrc/api/include", "python")
        return tuple(f"-isystem{self.root / one}" for one in folders)


def is_pytorch_header(name: str) -> bool:
    return bool(_OF_PYTORCH.match(name))


def headers_of(pytorch: PyTorch) -> Headers:
    def produce(made: Path, _: Path) -> None:
        (made / "include").symlink_to(pytorch.folder / "include")
        (made / "python").symlink_to(pytorch.python_headers)
        _write(made / "cuda", _LEFT_OUT)
        _write(made / "abridged", abridged.abridged_headers(pytorch.folder / "include"))
        hip = made / "hip"
        for folder in (*_RENAMED, *_CHANGED_IN_PLACE):
            shutil.copytree(pytorch.folder / "include" / folder, hip / folder)
        _write(hip, _LEFT_OUT)
        hipify(pytorch, hip)
        # A port names the CUDA headers until PyTorch's build renames them. A parse comes earlier.
        for folder in (*_RENAMED, "THC"):
            names = [str(path.relative_to(hip)) for path in (hip / folder).rglob("*.*")]
            _write(made / "renamed", {name: f"#include <{_for_hip(name)}>\n" for name in names})
            shutil.rmtree(hip / folder)

    recipe = _RENAMED, _CHANGED_IN_PLACE, _HIPIFY, _LEFT_OUT, file_digest(Path(abridged.__file__))
    key = pytorch.folder, pytorch.build, pytorch.python_headers, recipe
    return Headers(kept_folder("pytorch/headers", key, produce))


def hipify(pytorch: PyTorch, folder: Path) -> None:
    """As PyTorch's own build does it: each file gets a twin, in a folder named `hip`."""
    command: list[str | Path] = [sys.executable, "-IB", "-c", _HIPIFY]
    command += [pytorch.folder / "utils/hipify", folder]
    if (result := run_process(command, timeout=_HIPIFY_SECONDS)).status:
        raise WorkbenchError(f"PyTorch's hipify fails on its own headers: {result.stderr[-300:]}")


def _for_hip(name: str) -> str:
    return name.replace("cuda", "hip").replace("CUDA", "HIP").replace("THC", "THH")


def _write(folder: Path, texts: dict[str, str]) -> None:
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"#pragma once\n{text}")
