"""The Python of an extension in its port. Each test runs that Python, over a mock of PyTorch."""

import ast
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from workbench import api
from workbench.backends.simulator.pytorch.inside import builds
from workbench.project.buildfiles import BuildFile, Options, translate_build_files
from workbench.project.buildfiles.torch_setup import hipcc_flags
from workbench.project.building.side import Side
from workbench.project.layout import Project
from workbench.settings import Settings

FAST = [
    "-fgpu-flush-denormals-to-zero",
    "-fgpu-approx-transcendentals",
    "-fno-hip-fp32-correctly-rounded-divide-sqrt",
]


def run(text, monkeypatch, hip="7.2", file="setup.py"):
    """The variables that `text` leaves."""
    builds = SimpleNamespace(CUDA_HOME=None if hip else "/cuda", ROCM_HOME=hip and "/rocm")
    version = SimpleNamespace(hip=hip, cuda=None if hip else "12.1")
    torch = SimpleNamespace(version=version, utils=SimpleNamespace(cpp_extension=builds))
    monkeypatch.setitem(sys.modules, "torch", torch)
    names = {"torch": torch, "CUDA_HOME": builds.CUDA_HOME, "__file__": str(file)}
    names |= {"CUDAExtension": dict, "load_inline": lambda *_, **options: options}
    exec(text, names)
    return names


def translated(text, one_source=False):
    file = BuildFile(Path("setup.py"), "setup.py", f"# é\n{text}\nCUDAExtension()\n")
    translate_build_files([file], Options(("gfx942",), one_source))
    return file.converted


SPELLINGS = [
    ("nvcc = ['-O3', '-gencode', 'arch=compute_80,code=sm_80', '--use_fast_math']", ["-O3", *FAST]),
    ("nvcc = f = []\nfor n in '78':\n  f.append('-gencode')\n  f.append(f'arch=sm_{n}')", []),
    ("f = []\nf.append('-G')\nf.append('-arch=sm_%d' % 80)\nnvcc = f", ["-g"]),
    ("nvcc = ['-w']\nnvcc += ['-gencode', 'arch=compute_{0},code=sm_{0}'.format(80)]", ["-w"]),
    ("nvcc = ['-w'] + [f'-gencode=arch=compute_{n}' for n in (70, 80)]", ["-w"]),
    ("nvcc = [x for n in '78' for x in ('-gencode', 'arch=compute_' + n)]", []),
    ("def more(flags):\n  return flags + ['--threads', str(4)]\nnvcc = more(['-w'])", ["-w"]),
    ("cc = 'g++'\nnvcc = ('-ccbin', cc, '-w')", ["-w"]),
    ("nvcc = '-O3 --expt-relaxed-constexpr -lineinfo'.split()", ["-O3", "-gline-tables-only"]),
    ("level = 2\nnvcc = ['-Xcompiler', f'-O{level}']", ["-O2"]),
    (
        "nvcc = ['-U__CUDA_NO_HALF_OPERATORS__', '-U__CUDA_NO_HALF2_OPERATORS__',\n"
        "  '-U__CUDA_NO_HALF_CONVERSIONS__', '-U__CUDA_NO_BFLOAT16_CONVERSIONS__']",
        ["-U__HIP_NO_HALF_OPERATORS__", "-U__HIP_NO_HALF_CONVERSIONS__"],
    ),
    ("nvcc = ['-DWITH_CUDA', '-DN=1']", ["-D", "WITH_CUDA", "-DN=1"]),
]


@pytest.mark.parametrize(("text", "flags"), SPELLINGS)
def test_flags_however_they_are_put_together(text, flags, monkeypatch):
    assert list(run(translated(text), monkeypatch)["nvcc"]) == flags
    both = translated(text, one_source=True)
    assert list(run(both, monkeypatch)["nvcc"]) == flags
    assert run(both, monkeypatch, hip=None)["nvcc"] == run(text, monkeypatch, hip=None)["nvcc"]


def test_flags_that_a_notebook_gives_to_load_inline():
    flags = ["-O3", "-gencode", "arch=compute_80,code=sm_80", "-U__CUDA_NO_HALF_OPERATORS__"]
    assert hipcc_flags(flags, pytest.fail) == ["-O3", "-U__HIP_NO_HALF_OPERATORS__"]


def test_what_is_not_for_nvcc_stays():
    text = "args = {'cxx': ['-G', '-std=c++14']}\nis_fast = '--use_fast_math' in args['cxx']"
    assert text in translated(text)


def test_a_build_that_looks_for_cuda_finds_rocm(monkeypatch):
    text = """
import subprocess
has_gpu = CUDA_HOME is not None and int(torch.version.cuda.split(".")[0]) >= 11
said = subprocess.check_output([CUDA_HOME + "/bin/nvcc", "-V"], universal_newlines=True).split()
release = said[said.index("release") + 1]
compiler = (lambda shutil: shutil.which("nvcc"))(type("Mock", (), {"which": str}))
"""
    names = run(translated(text), monkeypatch)
    assert (names["has_gpu"], names["release"], names["compiler"]) == (True, "12.9,", "hipcc")


KERNEL = "__global__ void k(int* x) { *x = __shfl_xor_sync(~0u, *x, 1); }"


@pytest.mark.parametrize(
    "literal",
    [
        f'"""\n{KERNEL}\n"""',
        f"r'''#define N 1\r\n{KERNEL}'''",
        f'("#include <cuda_fp16.h>\\n"  # A comment.\n  "{KERNEL}")',
        'f"""' + KERNEL.replace("{", "{{").replace("}", "}}").replace("1", "{1}") + '"""',
        '"""'
        + KERNEL.replace("{", "{{").replace("}", "}}").replace("1", "{n}")
        + '""".format(n=1)',
    ],
)
def test_cuda_in_a_string(literal, tmp_path, write_tree, monkeypatch):
    call = "options = load_inline('k', '', cuda_sources=(source))"
    text = f"import sys  # Needs cpp_extension.\nsource = {literal}\n{call}\n"
    api.convert(write_tree(tmp_path / "cuda", {"ops/k.py": text}), port := tmp_path / "hip")
    ast.parse(converted := (port / "ops/k.py").read_text())
    names = run(converted, monkeypatch, file=port / "ops/k.py")
    assert "{ *x = cuda_compat::shfl_xor_sync(~0u, *x, 1); }" in names["source"]
    assert '\n#include "../cuda_compat/warp.h"' in names["source"]
    assert Path(*names["options"]["extra_include_paths"], "../cuda_compat/warp.h").exists()


def test_a_copy_that_is_built_again_has_nothing_stale(tmp_path, write_tree):
    root, target = write_tree(tmp_path / "root", {"a.cu": "a"}), Settings().targets[0]

    def prepared():
        side = Side("it", Project(root, Settings()), target, Settings(), tmp_path / "home", print)
        side.prepare()
        return side.folder

    (root / "b.cu").symlink_to("a.cu")
    write_tree(prepared(), {"a.egg-info/PKG-INFO": ""})
    (root / "b.cu").unlink()
    (root / "b.cu").write_text("b")
    assert {path.name: path.read_text() for path in prepared().iterdir()} == {
        "a.cu": "a",
        "b.cu": "b",
    }


def test_a_build_of_kernels_that_pun_types_tells_hipcc(monkeypatch):
    text = "from __future__ import annotations\n@id\ndef first(): ...\nCUDAExtension()\n"
    file = BuildFile(Path("setup.py"), "setup.py", text)
    translate_build_files([file], Options(("gfx942",), puns_types=True))
    monkeypatch.setenv("HIPCC_COMPILE_FLAGS_APPEND", "-g")
    run(file.converted, monkeypatch)
    assert os.environ["HIPCC_COMPILE_FLAGS_APPEND"] == "-g -fno-strict-aliasing"


def test_a_build_waits_for_another_with_its_time_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(builds.link, "run_folder", lambda: tmp_path)
    (tmp_path / "lock").touch()  # PyTorch would wait for this one for ever.
    first, second = (builds._Turn(str(tmp_path / "lock")) for _ in range(2))
    assert first.try_acquire()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(second.try_acquire)
        while (tmp_path / builds.IDLE).exists() and not waiting.done():
            time.sleep(0.001)
        has_waited = not waiting.done()
        first.release()
    second.release()
    assert has_waited and waiting.result() and (tmp_path / builds.IDLE).exists()
