"""CUDA to Ascend C."""

from pathlib import Path

import pytest

from tests.backends.ascend.random_kernels import program
from workbench import api

CASES = Path(__file__).parent / "cases"
ARCH = ["dav-2201"]
LENGTHS = [1, 7, 255, 256, 257, 100_003]
PAST_ALL_BUFFERS = 48 * 192 * 1024 // 4 + 1
INDEX = "int i = blockIdx.x * blockDim.x + threadIdx.x;"


def assert_match(report, buffers):
    (target,) = report.targets
    assert target.verdict == "match", str(report)
    assert target.compared.buffers == buffers
    assert "CPU model; not built by the vendor's compiler" in target.reason


@pytest.mark.parametrize(
    ("name", "buffers"), [("elementwise", 22), ("reductions", 18), ("spellings", 22)]
)
def test_kernels_match_at_every_length(name, buffers):
    assert_match(api.verify(CASES / f"{name}.cu", LENGTHS, arch=ARCH), buffers * len(LENGTHS))


def test_random_expressions(tmp_path):
    source = tmp_path / "random.cu"
    source.write_text(program(range(16)))
    report = api.verify(source, [7, 3001], arch=ARCH, include_dirs=[str(CASES)], atol=1e-4)
    assert_match(report, 32)


HOST = f"""\
#include <cuda_runtime.h>
#include <unistd.h>
#include <random>
#include <vector>
#define TILE 128
#define CHECK(call) do {{ cudaError_t e = (call); if (e != cudaSuccess) {{ \\
  puts(cudaGetErrorString(e)); exit(1); }} }} while (0)

__global__ void scale(float* x, float* top, int size);
__host__ __device__ float twice(float v) {{ return v + v; }}

int main() {{
  const int n = max(1, {PAST_ALL_BUFFERS});
  srand(time(nullptr) + getpid() + std::random_device()());
  std::vector<float> data(n);
  for (float& value : data) value = rand() % 1000;
  float *x, *top, best = 0;
  cudaStream_t stream;
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaMalloc((void**)&x, n * sizeof(float)));
  CHECK(cudaMalloc(&top, sizeof(float)));
  CHECK(cudaMemsetAsync(top, 0, sizeof(float), stream));
  CHECK(cudaMemcpyAsync(x, data.data(), n * sizeof(float), cudaMemcpyHostToDevice, stream));
  scale<<<dim3((n + TILE - 1) / TILE), TILE, 0, stream>>>(x, top, n);
  CHECK(cudaGetLastError());
  CHECK(cudaStreamSynchronize(stream));
  CHECK(cudaMemcpy(data.data(), x, n * sizeof(float), cudaMemcpyDeviceToHost));
  CHECK(cudaMemcpy(&best, top, sizeof(float), cudaMemcpyDeviceToHost));
  printf("%g %g\\n", best, twice(data[n - 1]));
}}

__global__ void scale(float* x, float* top, int size) {{
  int i = blockIdx.x * TILE + threadIdx.x;
  if (i < size) {{
    atomicMax((int*)top, __float_as_int(x[i]));
    x[i] = twice(x[i]);
  }}
}}
"""


def test_host_code_and_an_array_past_all_buffers(cli, tmp_path):
    source = tmp_path / "scale.cu"
    source.write_text(HOST)
    assert_match(api.verify(source, arch=ARCH), 2)

    assert cli("convert", source, "--arch", "dav-2201", "-o", tmp_path / "port").returncode == 0
    assert "find_package(ASC REQUIRED)" in (tmp_path / "port/CMakeLists.txt").read_text()
    port = tmp_path / "port/scale.asc"
    assert "cuda" not in port.read_text().replace("Unlike cudaMemcpy", "")
    port.write_text(port.read_text().replace("AscendC::Add(", "AscendC::Mul("))
    assert api.verify(source, port=port, arch=ARCH).targets[0].verdict == "mismatch"
    assert cli("convert", source, "--arch", "dav-2201", "-o", tmp_path / "port").returncode == 0
    assert "AscendC::Mul(" in port.read_text()  # The hand edit is kept.


OUTSIDE = {
    "if (i < n) y[i] = x[k[i]];": "a gather",
    "if (i < n) y[k[i]] = x[i];": "a scatter",
    "if (i < n) y[2 * i] = x[i];": "a stride",
    "if (i < n) y[i] = y[i + 1];": "another thread",
    "if (i < n) atomicAdd(&y[k[i]], 1.0f);": "a scatter",
    "if (i < n) y[i] = atomicAdd(k, 1);": "what atomicAdd returns",
    "if (i < n) { double d = x[i]; y[i] = d; }": "double",
    "if (i < n) y[i] = (long long)k[i] * k[i];": "64-bit",
    "if (i < n) y[i] = lgammaf(x[i]);": "lgammaf",
    'if (i < n) printf("%f", x[i]);': "printf",
    "float v = x[i]; while (v > 1) v /= 2; y[i] = v;": "a loop",
    "float s = 0; for (int c = 0; c < n; ++c) s = s / 2 + x[i * n + c]; y[i] = s;": "carries",
    "float s = 0; for (int c = 0; c < n; ++c) s += x[c * n + i]; y[i] = s;": "side by side",
    "y[i] = __shfl_up_sync(~0u, x[i], 1);": "exchange between threads",
    "y[i] = __popc(__ballot_sync(~0u, x[i] > 0));": "__ballot_sync",
    'asm("membar.gl;"); y[i] = 0;': "inline assembly",
    "if (i * i < n) y[i] = x[i];": "no plain bound",
    "y[0] = x[i];": "same element",
    # It looks like a reduction, and leaves out every other thread.
    "float v = x[i]; for (int d = 16; d > 1; d /= 2) v += __shfl_down_sync(~0u, v, d); "
    "if (threadIdx.x == 0) y[blockIdx.x] = v;": "exchange between threads",
}


def test_kernels_outside_the_class_are_refused_by_name(tmp_path):
    source = tmp_path / "outside.cu"
    head = "__global__ void k{}(const float* x, float* y, int* k, int n)"
    kernels = [f"{head.format(n)} {{ {INDEX} {body} }}" for n, body in enumerate(OUTSIDE)]
    launches = "".join(f"k{n}<<<1, 32>>>(0, 0, 0, 0);" for n in range(len(OUTSIDE)))
    source.write_text(
        "\n".join([*kernels, f"void f(float* p) {{ cudaMallocManaged(&p, 4); {launches} }}"])
    )

    findings = api.convert(source, arch=ARCH, flags=["-includecstdio"]).findings
    errors = {found.line: found.message for found in findings if found.severity == "error"}
    for line, construct in enumerate([*OUTSIDE.values(), "cudaMallocManaged"], 1):
        assert construct in errors[line]


def test_a_refused_kernel_is_unsupported(tmp_path):
    source = tmp_path / "gather.cu"
    source.write_text(
        f"__global__ void k(int* x, int* y) {{ {INDEX} y[i] = x[x[i]]; }}\nint main() {{}}"
    )
    (target,) = api.verify(source, arch=ARCH).targets
    assert target.verdict == "unsupported"
    assert "a gather" in target.reason
    assert "CPU model" in target.reason
    api.convert(source, tmp_path / "port", arch=ARCH)
    assert (tmp_path / "port/gather.asc").read_text().startswith('#error "Not a working port')


def test_edits_describe_the_conversion(tmp_path):
    source = tmp_path / "half.cu"
    kernel = f"// Größe\n__global__ void k(float* x) {{\n  {INDEX}\n  x[i] *= 0.1;\n}}\n"
    source.write_bytes(kernel.replace("\n", "\r\n").encode("utf-16"))
    conversion = api.convert(source, arch=ARCH)
    main, text, done = conversion.main, "", 0
    for edit in main.edits:
        text += (
            main.source[done : edit.source_start]
            + main.converted[edit.output_start : edit.output_end]
        )
        done = edit.source_end
    assert text + main.source[done:] == main.converted
    assert main.name == "half.asc"
    assert main.converted.count("\n") == main.converted.count("\r\n")
    assert [(found.line, found.severity) for found in conversion.findings] == [(4, "warning")]
