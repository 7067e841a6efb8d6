"""Building and running: several files, wave sizes, and what a recorded run keeps."""

from pathlib import Path

import numpy as np
import pytest

from workbench import api
from workbench.backends import simulator
from workbench.backends.outcome import Conditions
from workbench.backends.trace import FIRST_KERNEL, UNWRITTEN
from workbench.settings import Settings
from workbench.targets import get_target
from workbench.toolchain.commands import local_link_command
from workbench.toolchain.diagnostics import CompileError, run_tool

WAVES = """
#include <hip/hip_runtime.h>
#include <cstdio>
#include <cstdlib>
__global__ void sum(unsigned long long mask, int* out) {
  int value = 1;
  for (int step = warpSize / 2; step; step /= 2) value += __shfl_down_sync(mask, value, step);
  if (threadIdx.x == 0) *out = value;
}
int main(int, char** arguments) {
  int* out;
  (void)hipMallocManaged(&out, sizeof *out);
  *out = 0;
  sum<<<1, 64>>>(strtoull(arguments[1], nullptr, 16), out);
  int error = hipDeviceSynchronize();
  printf("%d %d\\n", error, *out);
}
"""

RECORDED = """
#include <cstdio>
#include <ctime>
struct Particle { char kind; double mass; float* link; int2 cell; };
struct Outputs { Particle* particles; void* raw; };
__global__ void fill(Outputs out) {
  out.particles[0].mass = 2.5;
  static_cast<float*>(out.raw)[1] = 1.5f;
}
int main() {
  Outputs out;
  Particle particles[2];
  float raw[3];
  cudaMalloc(&out.particles, sizeof particles);
  cudaMalloc(&out.raw, sizeof raw);
  fill<<<1, 1>>>(out);
  cudaMemcpy(particles, out.particles, sizeof particles, cudaMemcpyDeviceToHost);
  cudaMemcpy(raw, out.raw, sizeof raw, cudaMemcpyDeviceToHost);
  printf("%ld\\n", time(nullptr));
}
"""

REUSED = """
__global__ void floats(float* low, float* high) { *low = *high = 1; }
__global__ void integers(void* raw) { static_cast<int*>(raw)[threadIdx.x] = 7; }
int main() {
  float *buffer, host[2];
  cudaMalloc(&buffer, sizeof host);
  floats<<<1, 1>>>(buffer, buffer + 1);
  integers<<<1, 2>>>(buffer);
  cudaMemcpy(host, buffer, sizeof host, cudaMemcpyDeviceToHost);
}
"""

INVERSE_IN_A_GRAPHS_MEMORY = """
#include <cublas_v2.h>
#include <cstdio>
struct Batch { double inverse[4], *from, *to; int pivots[2], info; };
__global__ void fill(double* matrix) { matrix[threadIdx.x] = threadIdx.x + 1; }
int main() {
  cudaGraph_t graph;
  cudaGraphExec_t ready;
  cudaGraphNode_t node;
  cudaMemAllocNodeParams memory{};
  memory.bytesize = 4 * sizeof(double);
  cudaGraphCreate(&graph, 0);
  cudaGraphAddMemAllocNode(&node, graph, nullptr, 0, &memory);
  cudaGraphInstantiateWithFlags(&ready, graph, 0);
  cublasHandle_t handle;
  cublasCreate(&handle);
  Batch* b;
  cudaMallocManaged(&b, sizeof *b);
  b->from = static_cast<double*>(memory.dptr), b->to = b->inverse;
  for (int round = 0; round < 2; round++) {
    cudaGraphLaunch(ready, 0);
    fill<<<1, 4>>>(b->from);
    cublasDgetrfBatched(handle, 2, &b->from, 2, b->pivots, &b->info, 1);
    cublasDgetriBatched(handle, 2, &b->from, 2, b->pivots, &b->to, 2, &b->info, 1);
    int freed = cudaFree(memory.dptr);
    printf("%d %d: %g %g %g %g\\n", freed, b->pivots[0], b->to[0], b->to[1], b->to[2], b->to[3]);
  }
}
"""

SCALED_VECTOR = """
#include <cublas_v2.h>
#include <cstdlib>
int main(int, char** arguments) {
  cublasHandle_t handle;
  cublasCreate(&handle);
  float two = 2, host[9] = {}, *device;
  cudaMalloc(&device, sizeof host);
  cublasSscal(handle, atoi(arguments[2]), &two, *arguments[1] == 'h' ? host : device, 2);
}
"""

SEVERAL_FILES = {
    "main.cu": """
#include <cstdio>
__device__ int twice(int);
void other(int*);
static __global__ void step(int* value) { *value = twice(*value); }
int main() {
  int* value;
  cudaMallocManaged(&value, sizeof *value);
  *value = 5;
  step<<<1, 1>>>(value);
  other(value);
  cudaDeviceSynchronize();
  printf("%d\\n", *value);
}
""",
    "other.cu": """
__device__ int twice(int x) { return 2 * x; }
static __global__ void step(int* value) { *value += 1; }
void other(int* value) { step<<<1, 1>>>(value); }
""",
}


def test_hip_runs_at_the_targets_wave_size(simulated, tmp_path):
    source = tmp_path / "waves.hip"
    source.write_text(WAVES)
    assert simulated(source, "gfx1100", "f" * 16).process.stdout == "0 32\n"
    assert simulated(source, "gfx942", "f" * 16).process.stdout == "0 64\n"

    outcome = simulated(source, "gfx942", "ffffffff")
    [trap] = outcome.trace.faults
    assert (outcome.process.stdout, trap.line) == ("719 0\n", 7)
    assert "mask" in trap.message


def test_recording_has_types_and_writers(simulated, tmp_path):
    source = tmp_path / "recorded.cu"
    source.write_text(RECORDED)
    outcome = simulated(source, "sm_80", record=True, conditions=Conditions(pinned=True))
    assert outcome.process.stdout == "1700000000\n"
    particles, raw = outcome.trace.readbacks

    [region] = particles.regions
    assert (region.name, region.element.name) == ("out.particles", "Particle")
    assert [(field.name, field.offset, field.kind) for field in region.element.fields] == [
        (".kind", 0, "int"),
        (".mass", 8, "f64"),
        (".link", 16, "pointer"),
        (".cell.x", 24, "int"),
        (".cell.y", 28, "int"),
    ]
    assert np.flatnonzero(particles.writers != UNWRITTEN).tolist() == list(range(8, 16))
    assert outcome.trace.kernels[particles.writers[8] - FIRST_KERNEL] == "fill"
    assert [(one.start, one.element.name) for one in raw.regions if one.size == 4][1] == (
        4,
        "float",
    )


def test_files_call_each_other_and_keep_their_static_kernels(tmp_path, write_tree):
    sources = sorted(write_tree(tmp_path, SEVERAL_FILES).glob("*.cu"))
    settings, target = Settings(), get_target("sm_80")
    outcome = simulator.run(simulator.build(sources, target, settings), [], settings)
    assert outcome.process.stdout == "11\n"
    with pytest.raises(CompileError, match=r"undefined device symbol: twice\(int\)"):
        simulator.build(sources[:1], target, settings)


def test_relocatable_files_keep_their_static_variables(tmp_path, write_tree):
    main = """
        static __device__ int total;
        __device__ int more(int);
        __global__ void add() { total = more(2); }
        int main() {
          int seen;
          add<<<1, 1>>>();
          cudaMemcpyFromSymbol(&seen, total, sizeof seen);
          return seen != 7;
        }"""
    other = "static __device__ int total = 5;\n__device__ int more(int by) { return total + by; }"
    sources = sorted(write_tree(tmp_path, {"a.cu": main, "b.cu": other}).glob("*.cu"))
    assert api.verify(sources, flags=["-fgpu-rdc"]).targets[0].verdict == "match"


def test_each_of_several_files_may_fetch_from_a_texture(tmp_path, write_tree):
    fetch = """
#include <hip/hip_runtime.h>
__global__ void NAME(hipTextureObject_t from, int* sum) { *sum += tex1Dfetch<int>(from, 1); }
"""
    main = """
__global__ void second(hipTextureObject_t, int*);
int main() {
  int* data;
  (void)hipMallocManaged(&data, 2 * sizeof(int));
  data[0] = 0, data[1] = 21;
  hipResourceDesc resource{hipResourceTypeLinear};
  resource.res.linear = {data, hipCreateChannelDesc<int>(), 2 * sizeof(int)};
  hipTextureDesc sampling{};
  hipTextureObject_t texture;
  (void)hipCreateTextureObject(&texture, &resource, &sampling, nullptr);
  first<<<1, 1>>>(texture, data);
  second<<<1, 1>>>(texture, data);
  return hipDeviceSynchronize() ? 1 : data[0];
}
"""
    files = {
        "a.hip": fetch.replace("NAME", "first") + main,
        "b.hip": fetch.replace("NAME", "second"),
    }
    sources = sorted(write_tree(tmp_path, files).glob("*.hip"))
    program = simulator.build(sources, get_target("gfx90a"), Settings())
    assert simulator.run(program, [], Settings()).process.status == 42


def test_reused_buffer_loses_its_old_types(simulated, tmp_path):
    source = tmp_path / "reused.cu"
    source.write_text(REUSED)
    [readback] = simulated(source, "sm_80", record=True).trace.readbacks
    assert [(one.size, one.element.name) for one in readback.regions] == [(8, "int")]


def test_a_users_library_is_linked_whatever_its_name_starts_with(tmp_path):
    (library := tmp_path / "rocks.cpp").write_text('extern "C" int rocks() { return 7; }')
    shared = ["-shared", "-o", tmp_path / "librocksdb.so"]
    run_tool([*local_link_command(), library, *shared], library)
    (source := tmp_path / "main.cpp").write_text(
        'extern "C" int rocks(); int main() { return rocks(); }'
    )
    libraries = "rocksdb", "cudart_static", "cublas", "cudnn"
    settings = Settings(libraries=libraries, library_dirs=(str(tmp_path),))
    program = simulator.build([source], get_target("sm_80"), settings)
    assert simulator.run(program, [], settings).process.status == 7


@pytest.mark.parametrize("arch", ["sm_80", "gfx942"])
def test_a_graphs_memory_lasts_and_blas_inverts_it(simulated, tmp_path, arch):
    (source := tmp_path / "inverse.cu").write_text(INVERSE_IN_A_GRAPHS_MEMORY)
    assert simulated(source, arch).process.stdout == "0 2: -2 1 1.5 -0.5\n" * 2


@pytest.mark.parametrize(
    ("memory", "count", "rules"),
    [("device", "5", []), ("device", "6", ["out-of-bounds"]), ("host", "5", ["host-pointer"])],
)
def test_blas_results_must_fit_in_device_memory(simulated, tmp_path, memory, count, rules):
    (source := tmp_path / "scale.cu").write_text(SCALED_VECTOR)
    assert [fault.rule for fault in simulated(source, "sm_80", memory, count).trace.faults] == rules


def test_cub_is_told_the_version_that_it_was_compiled_for(simulated, tmp_path, write_tree):
    main = """
#include "cub/probe.cuh"
__global__ void own() {}
int version(void (*kernel)()) {
  cudaFuncAttributes attributes;
  cudaFuncGetAttributes(&attributes, kernel);
  return attributes.ptxVersion;
}
int main() { return version(own) - version(probe); }
"""
    write_tree(tmp_path, {"main.cu": main, "cub/probe.cuh": "__global__ void probe() {}"})
    conditions = Conditions(reported=get_target("sm_90"))
    assert simulated(tmp_path / "main.cu", "sm_80", conditions=conditions).process.status == 10


def test_a_library_kernel_that_skips_the_optimiser_sorts(simulated, tmp_path):
    (source := tmp_path / "sort.cu").write_text("""
#include <cstdio>
#include <cub/device/device_radix_sort.cuh>
int main() {
  int *keys, *sorted;
  void* scratch = nullptr;
  size_t bytes = 0;
  cudaMallocManaged(&keys, 8 * sizeof(int));
  cudaMallocManaged(&sorted, 8 * sizeof(int));
  for (int i = 0; i < 8; i++) keys[i] = i * 5 % 8;
  cub::DeviceRadixSort::SortKeys(scratch, bytes, keys, sorted, 8);
  cudaMalloc(&scratch, bytes);
  cub::DeviceRadixSort::SortKeys(scratch, bytes, keys, sorted, 8);
  cudaDeviceSynchronize();
  for (int i = 0; i < 8; i++) printf("%d", sorted[i]);
}
""")
    assert simulated(source, "sm_80").process.stdout == "01234567"


def test_the_assembly_of_rocprims_wide_atomics_runs_and_other_assembly_does_not(
    simulated, tmp_path
):
    (source := tmp_path / "wide.hip").write_text(r"""
#include <hip/hip_runtime.h>
__global__ void triple(__uint128_t* data, bool shifted) {
  __uint128_t value;
  asm volatile("global_load_dwordx4 %0, %1 off glc\t\ns_waitcnt 0" : "=v"(value) : "v"(data));
  if (shifted) asm volatile("flat_load_dwordx4 %0, %1 offset:16" : "=v"(value) : "v"(data));
  asm volatile("flat_store_dwordx4 %0, %1 \t\ns_waitcnt 0" : : "v"(data + 1), "v"(3 * value));
}
int main(int count, char**) {
  __uint128_t* data;
  (void)hipMallocManaged(&data, 2 * sizeof *data);
  data[0] = __uint128_t(7) << 100;
  triple<<<1, 1>>>(data, count > 1);
  return hipDeviceSynchronize() ? 1 : int(data[1] >> 100);
}
""")
    assert simulated(source, "gfx90a", record=True).process.status == 21
    assert "offset:16" in simulated(source, "gfx90a", "shifted", record=True).trace.unsupported[0]


@pytest.mark.parametrize("arch", ["sm_80", "gfx942"])
def test_the_drivers_copies_of_rows(simulated, arch):
    outcome = simulated(Path(__file__).parent / "programs/driver_rows.cu", arch, record=True)
    assert (outcome.process.stdout, outcome.trace.faults) == ("0: 0 112 113 0 122 123", ())


def test_a_kernel_may_call_thrust_with_the_device_policy(simulated, tmp_path):
    (tmp_path / "fill.cu").write_text("""
        #include <thrust/execution_policy.h>
        #include <thrust/fill.h>
        __global__ void fill(int* data) { thrust::fill(thrust::device, data, data + 2, 3); }
        int main() {
          int* data;
          cudaMallocManaged(&data, 3 * sizeof(int));
          thrust::fill(thrust::device, data, data + 3, 10);
          fill<<<1, 1>>>(data);
          cudaDeviceSynchronize();
          return data[1] + data[2];
        }""")
    assert simulated(tmp_path / "fill.cu", "sm_80").process.status == 13
