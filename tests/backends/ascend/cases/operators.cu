// Kernels to make PyTorch operators of.
#include <cfloat>

template <typename T>
__global__ void is_finite_kernel(const T* x, bool* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = isfinite(static_cast<float>(x[i]));
}

__global__ void bias_tanh(const float* x, const float* bias, float* y, float scale, int n, int columns) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
    y[i] = tanhf(scale * x[i] + bias[i % columns]);
  }
}

__global__ void bias_tanh_gradient(const float* grad_y, const float* y, float* grad_x, float* grad_bias,
                                   float scale, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    grad_bias[i] = grad_y[i] * (1 - y[i] * y[i]);
    grad_x[i] = scale * grad_bias[i];
  }
}

__global__ void row_statistics(const float* x, float* mean, float* top, int rows, int columns) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0, best = -FLT_MAX;
  for (int c = 0; c < columns; ++c) {
    sum += x[row * columns + c];
    best = fmaxf(best, x[row * columns + c]);
  }
  mean[row] = sum / columns;
  top[row] = best;
}

__global__ void total(const float* x, float* sum, int size) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size) atomicAdd(sum, x[i]);
}

__global__ void linear(const float* x, const float* weight, const float* bias, float* y, int m, int n, int k, float slope) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m || column >= n) return;
  float sum = bias[column];
  for (int i = 0; i < k; ++i) sum += x[row * k + i] * weight[column * k + i];
  y[row * n + column] = sum > 0 ? sum : slope * sum;
}
