"""Operators in a string, which `load_inline` builds when a test imports this file."""

import torch
from torch.utils.cpp_extension import load_inline

THREADS = 96

SOURCE = f"""
#include <ATen/cuda/CUDAContext.h>
#include <ATen/cuda/Sleep.h>
#include <ATen/cuda/detail/IndexUtils.cuh>
#include <ATen/native/cuda/block_reduce.cuh>
#include <torch/types.h>

__global__ void sums(const float* x, float* of_warps, float* of_block) {{
  __shared__ float parts[C10_WARP_SIZE];
  float sum = x[threadIdx.x];
  for (int step = C10_WARP_SIZE / 2; step; step /= 2) sum += WARP_SHFL_DOWN(sum, step);
  sum = __shfl_sync(0xffffffff, sum, 0);
  if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = sum;
  float total = at::native::cuda_utils::BlockReduceSum(x[threadIdx.x], parts);
  if (threadIdx.x == 0) *of_block = total;
}}

__global__ void twice(const float* x, float* y, int n) {{
  if (threadIdx.x < n) y[threadIdx.x] = 2 * x[threadIdx.x];  // fault
}}

std::tuple<at::Tensor, at::Tensor> call_sums(const at::Tensor& x) {{
  auto of_warps = x.new_empty({THREADS} / at::cuda::warp_size()), of_block = x.new_empty(1);
  sums<<<1, {THREADS}, 0, at::cuda::getCurrentCUDAStream()>>>(
      x.data_ptr<float>(), of_warps.data_ptr<float>(), of_block.data_ptr<float>());
  return {{of_warps, of_block}};
}}

at::Tensor call_twice(const at::Tensor& x, int64_t n) {{
  auto y = at::empty_like(x);
  twice<<<1, 64>>>(x.data_ptr<float>(), y.data_ptr<float>(), n);  // default stream
  return y;
}}

at::Tensor square(const at::Tensor& x) {{
  auto y = at::empty_like(x);
  const float one = 1, zero = 0, *data = x.data_ptr<float>();
  const int n = x.size(0);
  cublasSgemm(at::cuda::getCurrentCUDABlasHandle(), CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one,
              data, n, data, n, &zero, y.data_ptr<float>(), n);
  return y;
}}

TORCH_LIBRARY(scenarios, m) {{
  m.def("sums", call_sums).def("twice", call_twice).def("square", square);
  m.def("on_host", [](const at::Tensor& x) -> double {{ return *x.data_ptr<float>(); }});  // host
  m.def("sleep", [](int64_t cycles) {{ at::cuda::sleep(cycles); }});
  m.def("overlaps", [](const at::Tensor& x) {{
    return at::cuda::detail::maybeOverlappingIndices(x);
  }});
  m.def("only_cpu(Tensor x) -> Tensor");
  m.impl("only_cpu", c10::kCPU, [](const at::Tensor& x) {{ return x + 1; }});
}}
"""

load_inline(
    "scenarios",
    "",
    SOURCE,
    extra_cuda_cflags=[
        "--use_fast_math",
        "-U__CUDA_NO_HALF_OPERATORS__",
        "-U__CUDA_NO_HALF_CONVERSIONS__",
    ],
    is_python_module=False,
    no_implicit_headers=True,
)
ops = torch.ops.scenarios
