"""Today's targets, and the ways in which ROCm is installed."""

import json
import os
import shlex
import subprocess
import sys

import pytest

from workbench import api
from workbench.settings_file import load_settings
from workbench.targets import TARGETS, get_target
from workbench.toolchain import gpus
from workbench.toolchain.locate import find_toolchain

KERNEL = """#include <hip/hip_runtime.h>
#include <stdio.h>
__global__ void width(int* out) { *out = warpSize; }
int main() {
  int* out;
  (void)hipMallocManaged(&out, sizeof *out);
  width<<<1, 1>>>(out);
  (void)hipDeviceSynchronize();
  printf("%d\\n", *out);
}
"""
ROCMINFO = """Agent 1
  Name:                    AMD EPYC
  Marketing Name:          AMD EPYC
Agent 2
  Name:                    gfx90a
  Uuid:                    GPU-1
  Marketing Name:          MI210
      Name:                    amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-
Agent 3
  Name:                    gfx1101
  Marketing Name:
  Vendor Name:             AMD
"""
CARDS = [
    {"gpu": index, "asic": {"market_name": name, "oam_id": 1, "target_graphics_version": arch}}
    for index, (name, arch) in enumerate([("MI210", "gfx90a"), ("RX 7800", "gfx1101")])
]


@pytest.fixture
def source(tmp_path):
    (tmp_path / "width.hip").write_text(KERNEL)
    return tmp_path / "width.hip"


def test_the_compiler_gives_every_amd_target_its_wave_size(tmp_path):
    for target in (target for target in TARGETS.values() if target.vendor == "amd"):
        command = [find_toolchain().tool("llc"), "-mtriple=amdgcn-amd-amdhsa", "-o", "-"]
        kernel = "define amdgpu_kernel void @k() { ret void }"
        result = subprocess.run(
            [*command, f"-mcpu={target.name}"], input=kernel, capture_output=True, text=True
        )
        assert f".wavefront_size: {target.wave_size}" in result.stdout and not result.stderr


def test_generic_targets_and_features_compile_and_are_recognised(source, tmp_path):
    arch = ["gfx90a:xnack+", "gfx11-generic"]
    api.compile(source, tmp_path / "width", arch=arch)
    api.build(tmp_path, tmp_path / "out/width", arch=arch)
    for program in (tmp_path / "width", tmp_path / "out/width"):
        assert not api.inspect(program, arch=[*arch, "gfx1102", "gfx90a"]).findings
        assert len(api.inspect(program, arch=["gfx90a:xnack-", "gfx1200"]).findings) == 2
    assert [api.run(source, arch=name).process.stdout for name in arch] == ["64\n", "32\n"]


def test_features_have_one_spelling_and_wrong_ones_are_named():
    assert get_target("gfx942:xnack-:sramecc+").name == "gfx942:sramecc+:xnack-"
    assert get_target("gfx942:xnack-").has_fnuz_fp8
    for name, message in [
        ("gfx942:xnack", "it takes sramecc"),
        ("gfx1100:xnack+", "it has no features"),
        ("gfx90a:xnack+:xnack-", "twice"),
    ]:
        with pytest.raises(api.WorkbenchError, match=message):
            get_target(name)


@pytest.mark.parametrize(
    ("tool", "output"),
    [
        ("rocminfo", ROCMINFO),
        ("amd-smi", json.dumps(CARDS)),
        ("amd-smi", "a warning\n" + json.dumps({"gpu_data": CARDS}, indent=2)),
        ("driver", ""),
    ],
)
def test_native_is_the_gpus_that_any_tool_finds(tmp_path, monkeypatch, write_tree, tool, output):
    write_tree(tmp_path, {tool: f"#!/bin/sh\necho {shlex.quote(output)}\n"})
    (tmp_path / tool).chmod(0o755)
    versions = {0: 0, 2: 90010, 10: 110001} if tool == "driver" else {}
    for node, version in versions.items():
        text = f"vendor_id {4098 if version else 0}\ngfx_target_version {version}\n"
        write_tree(tmp_path, {f"nodes/{node}/properties": text})
    monkeypatch.setattr(gpus, "DRIVER_NODES", tmp_path / "nodes")
    monkeypatch.setenv("PATH", f"{tmp_path}:/usr/bin:/bin")
    assert load_settings(tmp_path, arch=["native"]).arch == ("gfx90a", "gfx1101")


def test_native_with_no_gpu_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(gpus, "DRIVER_NODES", tmp_path / "nodes")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(api.WorkbenchError, match="'native' needs a GPU, but rocminfo, amd-smi"):
        load_settings(tmp_path, arch=["native"])


@pytest.fixture
def distribution(tmp_path_factory):
    """A ROCm 7.9 that shares its folders with a C library, which must not be used."""
    root, own = tmp_path_factory.mktemp("usr"), find_toolchain().rocm
    for folder in ("include/hip", "lib", "amdgcn"):
        (root / folder).mkdir(parents=True)
    for path in (own.include_dir / "hip").iterdir():
        (root / "include/hip" / path.name).symlink_to(path)
    version = root / "include/hip/hip_version.h"
    text = version.read_text().replace("HIP_VERSION_MINOR ", "HIP_VERSION_MINOR 9 // ")
    version.unlink()
    version.write_text(text)
    (root / "amdgcn/bitcode").symlink_to(own.device_libraries)
    (root / "lib/libamdhip64.so").symlink_to(own.library_dir / "libamdhip64.so")
    for name in ("include/stdio.h", "include/features.h", "lib/libc.so", "lib/libm.so"):
        (root / name).write_text("#error the distribution's own\n)")
    return root


def test_a_distributions_rocm_compiles_and_doctor_says_that_it_is_newer(distribution, source):
    code = (
        "import sys\nfrom workbench import api\nfrom workbench.api.doctor import _newer_rocm\n"
        "api.compile(sys.argv[1], sys.argv[1] + '.out')\nprint(*_newer_rocm())"
    )
    env = {**os.environ, "ROCM_PATH": str(distribution)}
    result = subprocess.run(
        [sys.executable, "-c", code, source], env=env, capture_output=True, text=True
    )
    assert "HIP 7.9, newer than the 7.2 that was tested; it is used" in result.stdout, result.stderr
