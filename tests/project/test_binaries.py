"""`inspect`, `explain` and `compare`, on real compiler output."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from workbench import api
from workbench.project import compare
from workbench.project.explain import explain_log
from workbench.targets import get_target
from workbench.targets.occupancy import Occupancy, occupancy

HIP = "#include <hip/hip_runtime.h>\n"
KERNEL = """__global__ void NAME(float *out, int n) {
  __shared__ float tile[5000];
  volatile float own[64];
  own[n] = tile[threadIdx.x] = n;
  __syncthreads();
  *out = tile[n] + own[threadIdx.x];
}
"""
MAIN = "int main() {}\n"
MATMUL = Path(__file__).parents[2] / "notebooks/matmul.cu"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("binaries")
    (folder / "a.hip").write_text(HIP + KERNEL.replace("NAME", "first") + MAIN)
    (folder / "b.hip").write_text(HIP + KERNEL.replace("NAME", "second"))
    (folder / "c.cu").write_text(KERNEL.replace("NAME", "third") + MAIN)
    api.compile(folder / "a.hip", folder / "a.o", object_only=True)
    api.compile(folder / "b.hip", folder / "b.o", object_only=True, arch="gfx1100")
    return folder


def rules(path, **options):
    return [finding.rule for finding in api.inspect(path, **options).findings]


def explanations(result):
    assert result.returncode != 0
    return [note.rule for note in explain_log(result.stdout, "log")]


def test_resources(folder, cli):
    report = json.loads(cli("inspect", folder / "a.o", "--json").stdout)
    ((arch, (kernel,)),) = [(code["arch"], code["kernels"]) for code in report["code_objects"]]
    assert (report["version"], arch, kernel["name"]) == (1, "gfx942", "first(float*, int)")
    assert (kernel["wavefront_size"], kernel["lds_bytes"]) == (64, 20000)
    assert kernel["scratch_bytes"] >= 256
    assert min(kernel["vgprs"], kernel["sgprs"]) > 0
    assert kernel["occupancy"] == {"waves": 3, "most_waves": 8, "limited_by": "shared memory"}


@pytest.mark.parametrize(
    ("arch", "registers", "waves"),
    [("gfx906", 65, 3), ("gfx942", 129, 3), ("gfx1100", 97, 12), ("sm_80", 64, 8)],
)
def test_registers_limit_occupancy(arch, registers, waves):
    found = occupancy(get_target(arch), registers, 0, 256)
    assert found == Occupancy(waves, found.most_waves, "registers")


def test_cubins_and_assembly_by_source_line(folder):
    api.compile(folder / "c.cu", folder / "c", arch=["sm_80", "sm_120"])
    code = api.inspect(folder / "c").code_objects
    assert {found.arch for found in code} == {"sm_80", "sm_120"}
    (kernel,) = next(found for found in code if found.arch == "sm_80").kernels
    assert (kernel.lds_bytes, kernel.scratch_bytes) == (20000, 256)
    assert kernel.vgprs > 0
    api.compile(folder / "b.hip", folder / "g.o", object_only=True, flags=["-g"])
    assembly = api.inspect(folder / "g.o").assembly("second")
    assert "; b.hip:7  *out = tile[n] + own[threadIdx.x];" in assembly
    assert "s_barrier" in assembly


def test_mixed_and_missing_targets(folder, sh):
    sh("$ROCM_PATH/llvm/bin/llvm-ar rcs both.a a.o b.o && hipcc a.o b.o -o both", folder)
    assert rules(folder / "both.a") == rules(folder / "both") == ["mixed-targets"] * 2
    assert rules(folder / "a.o", arch=["gfx942", "gfx90a"]) == ["missing-target"]


def test_thin_archives_and_members_of_one_name(folder, sh):
    script = "mkdir -p x y && cp a.o x/k.o && cp b.o y/k.o && AR=$ROCM_PATH/llvm/bin/llvm-ar"
    sh(f"{script} && $AR qc same.a x/k.o y/k.o && $AR qc --thin thin.a x/k.o y/k.o", folder)
    for name in ("same.a", "thin.a"):
        code = api.inspect(folder / name).code_objects
        assert sorted(found.arch for found in code) == ["gfx1100", "gfx942"]


def test_relocatable_objects(folder, sh):
    api.compile(folder / "a.hip", folder / "r.o", object_only=True, flags=["-fgpu-rdc"])
    assert api.inspect(folder / "r.o").code_objects[0].relocatable
    sh("hipcc -fgpu-rdc r.o -o kept --offload-compress", folder)
    assert api.inspect(folder / "kept").code_objects[0].kernels
    sh("hipcc -fgpu-rdc r.o -o lost --offload-arch=gfx90a", folder)
    assert rules(folder / "lost") == ["lost-kernels"]
    assert explanations(sh("hipcc r.o", folder, check=False)) == ["no-device-link"]


def test_a_truncated_binary_gets_a_message(folder, cli, sh):
    sh("$ROCM_PATH/llvm/bin/llvm-ar rcs one.a a.o", folder)
    for name in ("a.o", "one.a"):
        data = (folder / name).read_bytes()
        for size in (20, 100, len(data) // 2, len(data) - 9):
            (folder / "cut").write_bytes(data[:size])
            result = cli("inspect", folder / "cut")
            assert (result.returncode, "truncated" in result.stderr) == (2, True)
    assert "not an object" in cli("inspect", folder / "a.hip").stderr


FAILURES = {
    "undefined-device-symbol": "hipcc -c crosses.hip",
    "missing-device-library": "hipcc --rocm-device-lib-path=/nowhere -nogpulib -c sine.hip",
    "unknown-target": "hipcc '--offload-arch=gfx90a;gfx942' -c sine.hip",
    "archive-order": "$HIPCXX -c m.cpp u.cpp d.cpp && $AR rcs u.a u.o && $AR rcs d.a d.o"
    " && $HIPCXX -fuse-ld=bfd m.o d.a u.a",
    "differing-defines": "$HIPCXX -c -DT=int use.cpp && $HIPCXX -c -DT=long def.cpp"
    " && $HIPCXX use.o def.o",
    "gcd-lcm": "$HIPCXX -std=c++14 -c gcd.cpp",
    "no-platform": "$HIPCXX -I$ROCM_PATH/include -xc++ -c sine.hip",
}


@pytest.mark.parametrize("name", FAILURES)
def test_real_failures_are_explained(tmp_path, write_tree, sh, name):
    files = {
        "crosses.hip": HIP + "__device__ void f(); __global__ void k() { f(); }",
        "sine.hip": HIP + "__global__ void k(double *p) { *p = sin(*p); }",
        "m.cpp": "void u(); int main() { u(); }",
        "u.cpp": "void d(); void u() { d(); }",
        "d.cpp": "void d() {}",
        "use.cpp": "void f(T); int main() { f(1); }",
        "def.cpp": "void f(T) {}",
        "gcd.cpp": "#include <numeric>\nint x = std::gcd(4, 6);",
    }
    command = f"AR=$ROCM_PATH/llvm/bin/llvm-ar; {FAILURES[name]}"
    assert name in explanations(sh(command, write_tree(tmp_path, files), check=False))


@pytest.mark.parametrize(
    ("message", "name"),
    [
        ("HIP error: invalid device function", "wrong-target"),
        ("CUDA driver version is insufficient for CUDA runtime version", "driver-runtime"),
    ],
)
def test_launch_failures_are_explained(tmp_path, cli, message, name):
    (tmp_path / "log").write_text(f"starting\n{message}\n")
    assert f"log:2:1: note {name}: " in cli("explain", tmp_path / "log").stdout


def test_the_name_cutlass_changes_nvidias_code_only():
    rows = api.compare(MATMUL, cutlass="matmul", arch=["sm_90", "gfx942"]).rows
    plain, cutlass, control = (row.code_hash for row in rows if row.arch == "sm_90")
    assert plain == control != cutlass
    assert len({row.code_hash for row in rows if row.arch == "gfx942"}) == 1


def test_a_ptx_kernel_is_renamed_inside_its_mangled_name(tmp_path):
    (tmp_path / "k.ptx").write_text(
        ".version 8.0\n.target sm_80\n.address_size 64\n"
        ".visible .entry _Z4noopi(.param .u32 _Z4noopi_param_0) { ret; }\n"
    )
    rows = api.compare(tmp_path / "k.ptx", cutlass="noop", arch="sm_80").rows
    assert [row.kernel for row in rows] == ["noop(int)", "cutlass_noop(int)", "control_noop(int)"]


def test_timed_variants_take_turns(folder, monkeypatch):
    order = []

    def build(sources, target, settings, record):
        def run(args, settings, conditions):
            order.append(len(settings.flags))
            return SimpleNamespace(process=SimpleNamespace(status=0, stdout=f"{order[-1] + 2} ms"))

        return run

    monkeypatch.setattr(compare, "choose_backend", lambda *_: SimpleNamespace(build=build))
    comparison = api.compare(folder / "a.hip", ["flag=-O1"], time=r"(\S+) ms")
    assert order == [0, 1] * compare.ROUNDS
    assert list(comparison.timings.values()) == [2, 3]
    assert "1.500" in str(comparison)
