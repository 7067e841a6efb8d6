"""The GPU runner, as far as it goes with no GPU: the vendors' tools and runtime are stand-ins."""

import json
import os
import shlex
import threading
from dataclasses import replace

import numpy as np
import pytest

from workbench.backends.gpu import Device, Gpu, find_devices
from workbench.backends.gpu.backend import recorder_source, wrap_flags
from workbench.backends.gpu.devices import selection
from workbench.backends.gpu.recording import read_recording
from workbench.backends.registry import choose_backend
from workbench.backends.trace import FIRST_KERNEL
from workbench.errors import WorkbenchError
from workbench.settings import Settings
from workbench.targets import get_target
from workbench.toolchain.commands import local_link_command
from workbench.toolchain.diagnostics import run_tool
from workbench.toolchain.launcher import launch
from workbench.toolchain.process import Cancelled, cancelled_by, run_process
from workbench.verify import references

NVIDIA = "0, NVIDIA T4, 7.5, GPU-aa\n1, NVIDIA H100 80GB HBM3, 9.0, GPU-bb"
AMD = json.dumps({"card0": {"Card Series": "MI250X", "GFX Version": "gfx9010"}, "system": {}})
SMALL = """\
__global__ void one(int *out) { *out = 1; }
int main() {
  int host, *out;
  (void)cudaMalloc(&out, 4);
  one<<<1, 1>>>(out);
  return cudaMemcpy(&host, out, 4, cudaMemcpyDeviceToHost);
}
"""


@pytest.fixture
def tools(tmp_path, monkeypatch):
    """Puts an `nvidia-smi` and a `rocm-smi` that print these texts first on the path."""

    def install(nvidia="", amd=""):
        for name, text in (("nvidia-smi", nvidia), ("rocm-smi", amd)):
            (tmp_path / name).write_text(f"#!/bin/sh\necho {shlex.quote(text)}\n")
            (tmp_path / name).chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    return install


def test_gpus_are_found_as_the_vendors_tools_list_them(tools):
    tools(NVIDIA, f"WARNING: low power\n{AMD}")
    nvidia, amd = (find_devices(vendor, Settings()) for vendor in ("nvidia", "amd"))
    assert [device.arch for device in (*nvidia, *amd)] == ["sm_75", "sm_90", "gfx90a"]
    assert selection(nvidia[1], Settings()) == {"CUDA_VISIBLE_DEVICES": "GPU-bb"}


@pytest.mark.parametrize(
    ("arch", "options", "runner"),
    [
        ("sm_90", {}, "gpu"),
        ("sm_80", {}, "sim"),
        ("gfx942", {}, "sim"),
        ("sm_90", {"runner": "sim"}, "sim"),
        ("sm_90", {"sanitize": True}, "sim"),
    ],
)
def test_a_matching_gpu_is_the_default(tools, arch, options, runner):
    tools(NVIDIA)
    assert choose_backend(get_target(arch), Settings(**options)).runner == runner


@pytest.mark.parametrize(
    ("nvidia", "arch", "message"),
    [
        (NVIDIA, "sm_80", "found NVIDIA T4 (sm_75) and NVIDIA H100 80GB HBM3 (sm_90)"),
        (NVIDIA, "gfx942", "found MI250X (gfx90a); name gfx90a with --arch"),
        ("Driver/library version mismatch", "sm_80", "check the driver; it says: Driver/library"),
    ],
)
def test_demanding_a_gpu_that_is_not_there(tools, cli, scenarios, nvidia, arch, message):
    tools(nvidia, AMD)
    result = cli("run", scenarios, "--arch", arch, "--runner", "gpu")
    assert result.returncode == 2 and message in result.stderr


def test_the_real_cuda_runtime_without_a_device_gives_a_clear_message(
    tools, cli, tmp_path, monkeypatch
):
    tools(NVIDIA)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    (source := tmp_path / "small.cu").write_text(SMALL)
    result = cli("run", source, "--arch", "sm_90", "--runner", "gpu")
    assert result.returncode == 2
    assert "cannot run on NVIDIA H100" in result.stderr and "driver" in result.stderr


def test_the_recorder_links_against_the_real_hip_runtime(tmp_path):
    text = f"#include <hip/hip_runtime.h>\n{SMALL.replace('cuda', 'hip')}"
    (source := tmp_path / "small.hip").write_text(text)
    target = get_target("gfx942")
    gpu = Gpu(target, Device("amd", "gfx942", "MI300X", "0"))
    binary = gpu.build([source], target, Settings(), record=True).binary
    assert b"__wrap_hipLaunchKernel" in binary and b"libamdhip64.so.7" in binary


STAND_IN_RUNTIME = """\
#include <string.h>
extern "C" {
int cudaMemcpy(void *to, const void *from, size_t size, int) { return !memcpy(to, from, size); }
int cudaLaunchKernel(const void *kernel) { return kernel ? 0 : 9; }
int cudaDeviceSynchronize() { return 700; }
const char *cudaGetErrorString(int status) { return status == 9 ? "bad launch" : "bad address"; }
}
"""
CALLER = """\
#include <time.h>
struct Dim3 { unsigned x, y, z; };
extern "C" int cudaMemcpy(void *, const void *, size_t, int);
extern "C" int cudaLaunchKernel(const void *, Dim3, Dim3, void **, size_t, void *);
extern "C" int cudaDeviceSynchronize();
int main() {
  char device[] = "abc", host[3];
  cudaMemcpy(device, "xyz", 3, 1);
  cudaLaunchKernel(device, {2, 1, 1}, {64, 4, 1}, nullptr, 0, nullptr);
  cudaMemcpy(host, device, 3, 2);
  cudaLaunchKernel(nullptr, {}, {}, nullptr, 0, nullptr);
  cudaLaunchKernel(device, {1, 1, 1}, {1, 1, 1}, nullptr, 0, nullptr);
  cudaDeviceSynchronize();
  return time(nullptr) != 1700000000;
}
"""


def test_the_recorder_logs_launches_copies_and_faults(tmp_path):
    texts = {"runtime": STAND_IN_RUNTIME, "caller": CALLER, "recorder": recorder_source("cuda")}
    sources = [tmp_path / f"{name}.cpp" for name in texts]
    for path, text in zip(sources, texts.values(), strict=True):
        path.write_text(text)
    link = f"-Wl,{wrap_flags('cuda')},--unresolved-symbols=ignore-all"
    strict = ["-Wall", "-Wextra", "-Werror"]
    run_tool(
        [*local_link_command(), *strict, *sources, link, "-o", tmp_path / "program"], sources[0]
    )
    env = {"WORKBENCH_RECORDING": str(tmp_path / "log"), "WORKBENCH_RECORD_DATA": "1"}
    env["WORKBENCH_FIXED_TIME"] = "1"
    assert run_process([tmp_path / "program"], timeout=60, env=env).status == 0
    trace = read_recording(tmp_path / "log", sources[1])
    assert [(one.block, one.completed) for one in trace.launches] == [
        ((64, 4, 1), True),
        ((1, 1, 1), False),
    ]
    assert [(one.data.tobytes(), one.launches_before) for one in trace.readbacks] == [(b"xyz", 1)]
    assert [fault.message.split(": ")[1] for fault in trace.faults] == ["bad launch", "bad address"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("short-write", "match"),
        ("floats", "match"),
        ("structs", "match"),
        ("device", "match"),
        ("atomic-order", "match"),
        ("wrong-short-write", "mismatch"),
        ("wrong-device", "mismatch"),
    ],
)
def test_a_reference_with_no_types_or_writers(
    cli, verdict, scenarios, tmp_path, monkeypatch, name, expected
):
    """A GPU's recording has bytes alone, and garbage where nothing was written."""
    monkeypatch.chdir(tmp_path)
    path, inputs = tmp_path / "run.ref", ([scenarios], Settings(), [name])
    assert not cli(
        "verify", scenarios, "--runner", "sim", "--save-reference", path, "--", name
    ).returncode
    saved = references.load(path, *inputs)
    raw = tuple(
        replace(
            one,
            data=np.where(one.writers, one.data, np.uint8(0xCD)),
            writers=np.full_like(one.writers, FIRST_KERNEL),
            regions=(),
        )
        for one in saved.observed.trace.readbacks
    )
    process = replace(
        saved.observed.process, stdout=saved.observed.process.stdout.replace("A100", "H100 80GB")
    )
    real = replace(
        saved.observed,
        process=process,
        trace=replace(saved.observed.trace, readbacks=raw),
        pinned=False,
    )
    references.save(replace(saved, runner="gpu", observed=real, repeat=real), path, *inputs)
    assert verdict(name, options={"reference": path}).verdict == expected


def test_every_run_goes_through_the_launcher(verdict, tmp_path):
    launcher = tmp_path / "my launcher"
    launcher.write_text(
        '#!/bin/sh\necho "$1" >>"$0.log"; echo "my launcher: queued $$" >&2; shift; exec "$@"\n'
    )
    launcher.chmod(0o755)
    command = shlex.join([str(launcher), "--gpus=1"])
    assert verdict("silent", launcher=command).verdict == "match"
    assert (tmp_path / "my launcher.log").read_text() == "--gpus=1\n" * 2
    assert "crashed" in verdict("wrong-crash", launcher=command).reason
    assert "time limit" in verdict("endless", launcher=command, timeout=0.5).reason


@pytest.mark.parametrize(
    ("launcher", "message"),
    [
        ("no-such-launcher", "cannot start"),
        ("false", "did not start the program"),
        ("srun '", "cannot read"),
    ],
)
def test_a_broken_launcher_is_no_verdict(verdict, launcher, message):
    with pytest.raises(WorkbenchError, match=message):
        verdict("silent", launcher=launcher)


def test_a_cancelled_launcher_may_give_its_allocation_back(tmp_path):
    launcher = tmp_path / "launcher"
    # It may be asked to stop, or see its program end first. Only a kill leaves no log.
    traps = "trap 'kill $!; exit' TERM; trap 'echo freed >>\"$0.log\"' EXIT"
    launcher.write_text(f'#!/bin/sh\n{traps}\n"$@" &\nwait\n')
    launcher.chmod(0o755)
    started = threading.Event()
    with cancelled_by(started), pytest.raises(Cancelled):
        command, settings = (
            ["sh", "-c", "echo; sleep 60"],
            Settings(launcher=str(launcher)),
        )
        launch(command, settings, on_output=lambda *_: started.set())
    wait = ["sh", "-c", "until [ -s launcher.log ]; do sleep 0.05; done; cat launcher.log"]
    assert run_process(wait, timeout=60, cwd=tmp_path).stdout.startswith("freed\n")
