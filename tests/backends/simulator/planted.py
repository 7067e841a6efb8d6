"""Seeded correct programs, each with one place at which a fault can be planted.

`python -m tests.backends.simulator.planted FIRST COUNT` verifies that many on gfx942, without and
with the fault, and prints the score. A case's sizes, types and arithmetic come from its seed. In
its text, `[[kind:right|wrong]]` is a place for a fault, and `//!` marks the lines that a
report may name.
"""

import random
import re
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from string import Template

from workbench import api

PER_FILE = 25

_HEAD = """\
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

template <class T>
std::vector<T> numbers(int n) {
  std::vector<T> values(n);
  for (int i = 0; i < n; i++) values[i] = T(i * 37 % 101 + 1);
  return values;
}

template <class T>
T* filled(int n) {
  T* data;
  cudaMalloc(&data, n * sizeof(T));
  cudaMemcpy(data, numbers<T>(n).data(), n * sizeof(T), cudaMemcpyHostToDevice);
  return data;
}

template <class T>
void print(const std::vector<T>& values) {
  double sum = 0;
  for (size_t i = 0; i < values.size(); i++) sum += double(values[i]) * (i % 7 + 1);
  printf("%.1f\\n", sum);
}
"""

_FETCH = """\
  std::vector<$T> host(results);
  cudaMemcpy(host.data(), out, results * sizeof($T), cudaMemcpyDeviceToHost);  $fetch
  print(host);
"""

_SHAPES = {
    "map": """\
__global__ void k$id(const $T* in, $T* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if ([[guard:i < n|true]]) {
$T value = in[[[index:i|i + 1]]];  //!
    out[[[index:i|i - 1]]] = $f(value);  //!
  }
}
void case$id() {
  int n = $ragged, results = n;
  $T *in = filled<$T>([[size:n|n - $few]]), *out;
  cudaMalloc(&out, n * sizeof($T));
  k$id<<<(n + $B - 1) / $B, $B>>>(in, out, n);
""",
    "stride": """\
__global__ void k$id(const $T* in, $T* out, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; [[index:i < n|i <= n]];
       i += gridDim.x * blockDim.x)
    out[i] += $f(in[i]);  //!
}
void case$id() {
  int n = $ragged, results = n;
  $T *in = filled<$T>(n), *out;
  cudaMalloc(&out, n * sizeof($T));
  [[memset:cudaMemset(out, 0, n * sizeof($T));|]]
  k$id<<<$few + 1, $B>>>(in, out, n);
""",
    "reduce": """\
__global__ void k$id(const $T* in, $T* out, int n) {
  __shared__ $T part[[[size:$B|$B - $few]]];
  int t = threadIdx.x, i = blockIdx.x * $B + t;
  part[t] = [[guard:i < n ? $f(in[i]) : 0|$f(in[i])]];  //!
  [[barrier:__syncthreads();|]]
  for (int s = $B / 2; s > 0; s /= 2) {
    if ([[index:t < s|t <= s]]) part[t] += part[t + s];  //!
    [[barrier:__syncthreads();|]]
  }
  if (t == 0) atomicAdd(out, part[0]);  //!
}
void case$id() {
  int n = $ragged, results = 1;
  $T *in = filled<$T>(n), *out;
  cudaMalloc(&out, sizeof($T));
  [[memset:cudaMemset(out, 0, sizeof($T));|]]
  k$id<<<(n + $B - 1) / $B, $B>>>(in, out, n);
""",
    "stencil": """\
__global__ void k$id(const $T* in, $T* out, int n) {
  extern __shared__ $T tile$id[];
  int t = threadIdx.x, i = blockIdx.x * $B + t;
  tile$id[t + $few] = in[i];  //!
  if ([[index:t < $few|t < $few - 1]]) {
    tile$id[t] = [[guard:i >= $few ? in[i - $few] : 0|in[i - $few] ]];  //!
    tile$id[t + $B + $few] = [[guard:i + $B < n ? in[i + $B] : 0|in[i + $B] ]];  //!
  }
  [[barrier:__syncthreads();|]]
  $T sum = 0;
  for (int d = 0; [[index:d <= 2 * $few|d <= 2 * $few + 1]]; d++)
    sum += $f(tile$id[t + d]);  //!
  out[i] = sum;
}
void case$id() {
  int n = $whole, results = n;
  $T *in = filled<$T>(n), *out = filled<$T>(n);
  k$id<<<n / $B, $B, [[size:($B + 2 * $few)|($B + $few)]] * sizeof($T)>>>(in, out, n);
""",
    "matmul": """\
__global__ void k$id(const $T* a, const $T* b, $T* out, int n) {
  __shared__ $T left[$W][$W], right[$W][$W];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * $W + y, column = blockIdx.x * $W + x;
  $T sum = 0;
  for (int start = 0; start < n; start += $W) {
    left[y][x] = [[guard:row < n && |]]start + x < n ? a[row * n + start + x] : 0;  //!
    bool is_inside = column < n && [[index:start + y < n|start + y <= n]];
    right[y][x] = is_inside ? b[(start + y) * n + column] : 0;  //!
    [[barrier:__syncthreads();|]]
    for (int k = 0; k < $W; k++) sum += left[y][k] * right[k][x];  //!
    [[barrier:__syncthreads();|]]
  }
  if (row < n[[guard: && column < n|]]) out[row * n + column] = sum;  //!
}
void case$id() {
  int n = 2 * $W + $few, results = n * n;
  $T *a = filled<$T>(n * n), *b = filled<$T>([[size:n * n|n * (n - 1)]]), *out = filled<$T>(n * n);
  k$id<<<dim3(3, 3), dim3($W, $W)>>>(a, b, out, n);
""",
    "histogram": """\
__global__ void k$id(const int* in, $T* out, int n) {
  __shared__ $T bins[32];
  [[memset:if (threadIdx.x < 32) bins[threadIdx.x] = 0;|]]  //!
  [[barrier:__syncthreads();|]]
  for (int i = blockIdx.x * $B + threadIdx.x; i < n; i += gridDim.x * $B)
    atomicAdd(&bins[in[i] % [[index:32|33]]], $f($T(1)));  //!
  [[barrier:__syncthreads();|]]
  if ([[guard:threadIdx.x < 32|true]]) atomicAdd(&out[threadIdx.x], bins[threadIdx.x]);  //!
}
void case$id() {
  int n = $ragged, results = 32;
  $T* out;
  cudaMalloc(&out, 32 * sizeof($T));
  cudaMemset(out, 0, [[size:32 * sizeof($T)|32]]);
  k$id<<<2, $B>>>(filled<int>(n), out, n);
""",
    "scan": """\
__global__ void k$id(const $T* in, $T* out) {
  __shared__ $T sums[$B];
  int t = threadIdx.x;
  sums[t] = $f(in[blockIdx.x * $B + t]);  //!
  __syncthreads();
  for (int d = 1; d < $B; d *= 2) {
    $T other = [[guard:t >= d ? sums[t - d] : 0|sums[t - d] ]];  //!
    [[barrier:__syncthreads();|]]
    sums[t] += other;  //!
    [[barrier:__syncthreads();|]]
  }
  out[blockIdx.x * [[index:$B|($B - 1)]] + t] = sums[t];  //!
}
void case$id() {
  int n = $whole, results = n;
  $T *in = filled<$T>(n), *out = filled<$T>(n);
  k$id<<<n / $B, $B>>>(in, out);
""",
    "warps": """\
__device__ $T total$id($T value) {
  for (int d = 16; d > 0; d /= 2) value += __shfl_down_sync(~0u, value, d);
  return value;
}
__global__ void k$id(const $T* in, $T* out) {
  __shared__ $T part[32];
  $T own[[[size:$few + 2|$few + 1]]], value = 0;
  for (int j = 0; j < $few + 2; j++) own[j] = in[(blockIdx.x * $B + threadIdx.x + j) % $whole];  //!
  for (int j = 0; [[index:j < $few + 2|j <= $few + 2]]; j++) value += $f(own[j]);  //!
  value = total$id(value);
  if (threadIdx.x % 32 == 0) part[threadIdx.x / 32] = value;  //!
  [[barrier:__syncthreads();|]]
  if (threadIdx.x >= 32) return;
  value = total$id([[guard:threadIdx.x < $B / 32 ? part[threadIdx.x] : 0|part[threadIdx.x] ]]);  //!
  if (threadIdx.x == 0) out[blockIdx.x] = value;
}
void case$id() {
  int n = $whole, results = n / $B;
  $T *in = filled<$T>(n), *out = filled<$T>(results);
  k$id<<<n / $B, $B>>>(in, out);
""",
    "streams": """\
__global__ void k$id(const $T* in, $T* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = $f(in[i]);  //!
}
void case$id() {
  int n = $whole, results = n;
  $T *pinned, *in = filled<$T>(n), *middle = filled<$T>(n), *out = filled<$T>(n);
  cudaMallocHost(&pinned, n * sizeof($T));
  cudaStream_t first, second;
  cudaEvent_t done;
  for (cudaStream_t* stream : {&first, &second})
    cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking);
  cudaEventCreate(&done);
  cudaDeviceSynchronize();
  for (int round = 0; round < 2; round++) {
    for (int i = 0; i < n; i++) pinned[i] = (i + round) % 9;  //!
    cudaMemcpyAsync(in, pinned, n * sizeof($T), cudaMemcpyHostToDevice, first);  //!
    k$id<<<n / $B, $B, 0, first>>>(in, middle);  //!
    cudaEventRecord(done, first);
    [[wait:cudaStreamWaitEvent(second, done);|]]
    k$id<<<n / $B, $B, 0, second>>>(middle, out);  //!
    [[wait:cudaStreamSynchronize(second);|]]
  }
""",
    "managed": """\
__global__ void k$id($T* data, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if ([[guard:i < n|true]]) data[i] = $f(data[i]) + 1;  //!
}
void case$id() {
  int n = $ragged, results = n;
  $T* out;
  cudaMallocManaged(&out, n * sizeof($T));
  for (int i = 0; [[index:i < n|i < n - 1]]; i++) out[i] = i % 13;
  k$id<<<(n + $B - 1) / $B, $B>>>(out, n);  //!
  [[wait:cudaDeviceSynchronize();|]]
  out[n / 2] += 1;  //!
""",
}

_PLACE = re.compile(r"\[\[(\w+):(.*?)\|(.*?)\]\]")


@dataclass(frozen=True)
class Case:
    seed: int
    shape: str
    kind: str
    correct: str
    faulty: str


def make_case(seed):
    choose = random.Random(seed).choice
    shape = choose(sorted(_SHAPES))
    block, few = choose([64, 128, 256]), choose([1, 2, 3])
    whole = block * choose([2, 3, 5, 40])
    text = Template(_SHAPES[shape] + _FETCH + "}\n").substitute(
        id=seed,
        T=choose(["int", "float", "unsigned", "double"]),
        f=choose(["", "2 * ", "3 + ", f"{seed % 5 + 2} * "]),
        B=block,
        W=choose([8, 16]),
        few=few,
        whole=whole,
        ragged=whole + choose([1, 7, 33]),
        fetch="//!" if shape == "streams" else "",
    )
    places = list(_PLACE.finditer(text))
    planted = choose(places)

    def fill(wrong):
        return _PLACE.sub(lambda place: place[3 if place.start() == wrong else 2], text)

    return Case(seed, shape, planted[1], fill(None), fill(planted.start()))


def write_program(path, cases, *, faulty):
    """Returns the lines that a report may name, for each case."""
    text, marked = _HEAD, []
    for case in cases:
        own = (case.faulty if faulty else case.correct).splitlines(keepends=True)
        first = text.count("\n") + 1
        marked.append({first + at for at, line in enumerate(own) if "//!" in line})
        text += "".join(own)
    names = ", ".join(f"case{case.seed}" for case in cases)
    path.write_text(
        f"{text}\nint main(int, char** arguments) {{\n  void (*cases[])() = {{{names}}};\n"
        "  cases[atoi(arguments[1])]();\n}\n"
    )
    return marked


def judge(cases, folder):
    """Yields each case with what came of it: `named`, `elsewhere`, `match` or `false alarm`."""
    correct, faulty = folder / "correct.cu", folder / "faulty.cu"
    write_program(correct, cases, faulty=False)
    marked = write_program(faulty, cases, faulty=True)
    for number, case in enumerate(cases):
        report = api.verify(faulty, [number], runner="sim")
        lines = {found.line for found in report.findings if found.severity == "error"}
        if not api.verify(correct, [number], runner="sim").ok:
            yield case, "false alarm"
        elif report.targets[0].verdict == "match":
            yield case, "match"
        else:
            yield case, "named" if lines and lines <= marked[number] else "elsewhere"


def main(first, count):
    score = Counter()
    for start in range(first, first + count, PER_FILE):
        cases = list(map(make_case, range(start, min(start + PER_FILE, first + count))))
        with tempfile.TemporaryDirectory() as folder:
            for case, outcome in judge(cases, Path(folder)):
                score[outcome] += 1
                if outcome != "named":
                    print(f"seed {case.seed}, {case.shape}, {case.kind}: {outcome}", flush=True)
    print(dict(score))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
