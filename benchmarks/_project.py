"""A generated CUDA project whose files are as long as a real one's."""

from pathlib import Path

KERNELS_A_FILE = 12

_SHARED_HEADER = """#pragma once
#include <stdexcept>
#include <string>
#include <vector>

constexpr int tile = 16;
constexpr int margin = /*header*/1;
struct Image { float* values; int width, height; };
"""
_KERNEL_TOP = """#include <cuda_runtime.h>
#include <algorithm>
#include <cstdio>
#include "stage{n}.h"

static void check(cudaError_t status) {{
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}}
"""
_KERNEL = """
template <int radius>
__global__ void filter{n}_{k}(Image in, Image out, const float* weights, float* total) {{
  __shared__ float cache[tile + 2 * radius][tile + 2 * radius];
  __shared__ float sums[tile * tile];
  const int x = blockIdx.x * tile + threadIdx.x, y = blockIdx.y * tile + threadIdx.y;
  for (int row = threadIdx.y; row < tile + 2 * radius; row += tile)
    for (int column = threadIdx.x; column < tile + 2 * radius; column += tile) {{
      const int from_x = min(max(int(blockIdx.x) * tile + column - radius, 0), in.width - 1);
      const int from_y = min(max(int(blockIdx.y) * tile + row - radius, 0), in.height - 1);
      cache[row][column] = in.values[from_y * in.width + from_x];
    }}
  __syncthreads();
  float value = /*kernel*/1 + margin;
  for (int row = 0; row <= 2 * radius; row++)
    for (int column = 0; column <= 2 * radius; column++)
      value += weights[row * radius + column] * cache[threadIdx.y + row][threadIdx.x + column];
  value = expf(-value * value) + sqrtf(fabsf(value) + {k});
  const bool inside = x < out.width && y < out.height;
  if (inside) out.values[y * out.width + x] = value;
  const int index = threadIdx.y * tile + threadIdx.x;
  sums[index] = inside ? value : 0;
  for (int half = tile * tile / 2; half > 0; half /= 2) {{
    __syncthreads();
    if (index < half) sums[index] += sums[index + half];
  }}
  if (index == 0) atomicAdd(total, sums[0]);
}}

float run{n}_{k}(Image in, Image out, const std::vector<float>& weights) {{
  float *on_device, result = 0;
  check(cudaMalloc(&on_device, (weights.size() + 1) * sizeof(float)));
  check(cudaMemset(on_device, 0, sizeof(float)));
  check(cudaMemcpy(on_device + 1, weights.data(), weights.size() * 4, cudaMemcpyHostToDevice));
  const dim3 block(tile, tile), grid((in.width + tile - 1) / tile, (in.height + tile - 1) / tile);
  filter{n}_{k}<{radius}><<<grid, block>>>(in, out, on_device + 1, on_device);
  check(cudaGetLastError());
  check(cudaMemcpy(&result, on_device, sizeof result, cudaMemcpyDeviceToHost));
  check(cudaFree(on_device));
  return result * /*host*/1;
}}
"""
_HOST_TOP = """#include <algorithm>
#include <cstdio>
#include "stage{n}.h"
"""
_HOST = """
std::string describe{n}_{k}(Image in, Image out) {{
  std::vector<float> weights(64, 1.0f / {k}.5f), results;
  for (int round = 0; round < 8; round++) results.push_back(run{n}_{k}(in, out, weights));
  std::sort(results.begin(), results.end());
  return "stage {n}: " + std::to_string(results[results.size() / 2]);
}}
"""


def generate(folder: Path, stages: int, mark: str = "") -> None:
    """Each stage has five files: 500 lines of CUDA, a C++ file, two headers and a page of notes.

    `mark` makes the texts new to every cache.
    """
    folder.mkdir(parents=True)
    (folder / "image.h").write_text(_SHARED_HEADER)
    (folder / "main.cpp").write_text("int main() {}\n")
    for n in range(stages):
        parts = [{"n": n, "k": k, "radius": k % 3 + 1} for k in range(KERNELS_A_FILE)]
        declared = "float run{n}_{k}(Image, Image, const std::vector<float>&);\n"
        files = {
            f"stage{n}.cu": _KERNEL_TOP.format(n=n) + "".join(_KERNEL.format(**p) for p in parts),
            f"report{n}.cpp": _HOST_TOP.format(n=n) + "".join(_HOST.format(**p) for p in parts),
            f"stage{n}.h": f'#pragma once\n#include "calls{n}.h"\n',
            f"calls{n}.h": '#include "image.h"\n' + "".join(declared.format(**p) for p in parts),
            f"stage{n}.md": f"Stage {n} filters the image.\n",
        }
        for name, text in files.items():
            (folder / name).write_text(f"{text}// {mark}\n")
