// Divides each row by the root of the mean of its squares. A warp takes a row, and a block four.
#include <ATen/cuda/CUDAContext.h>
#include <torch/types.h>

__global__ void rms_norm(const float* x, float* y, int width) {
  int start = (blockIdx.x * 4 + threadIdx.x / 32) * width, lane = threadIdx.x % 32;
  float sum = 0;
  for (int i = lane; i < width; i += 32) sum += x[start + i] * x[start + i];
  for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(0xffffffff, sum, step);
  float scale = rsqrtf(sum / width + 1e-6f);
  for (int i = lane; i < width; i += 32) y[start + i] = scale * x[start + i];
}

at::Tensor forward(const at::Tensor& input) {
  TORCH_CHECK(input.is_cuda() && input.dim() == 2, "expected a matrix on the GPU");
  auto x = input.contiguous(), y = at::empty_like(x);
  rms_norm<<<(x.size(0) + 3) / 4, 128, 0, at::cuda::getCurrentCUDAStream()>>>(
      x.data_ptr<float>(), y.data_ptr<float>(), x.size(1));
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return y;
}

TORCH_LIBRARY(rmsnorm, library) { library.def("forward", forward); }
