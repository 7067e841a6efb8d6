// Reductions in their usual spellings, run at each length that the arguments give.
#include <cfloat>

#include "harness.h"

__global__ void sum_by_atomics(const float* x, float* total, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(total, x[i]);
}

__global__ void dot(const float* a, const float* b, float* total, int n) {
  __shared__ float partial[128];
  float sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
    sum += a[i] * floorf(b[i] / 4 + 0.5f);
  }
  partial[threadIdx.x] = sum;
  __syncthreads();
  for (int step = blockDim.x / 2; step > 0; step >>= 1) {
    if (threadIdx.x < step) partial[threadIdx.x] += partial[threadIdx.x + step];
    __syncthreads();
  }
  if (threadIdx.x == 0) atomicAdd(total, partial[0]);
}

// Each block leaves its own maximum. The block's size is known only at run time.
__global__ void block_maximum(const float* x, float* maxima, int n) {
  extern __shared__ float best[];
  unsigned t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  if (i < n) {
    best[t] = x[i];
  } else {
    best[t] = -FLT_MAX;
  }
  __syncthreads();
  for (unsigned step = 1; step < blockDim.x; step *= 2) {
    if (t % (2 * step) == 0 && best[t + step] > best[t]) best[t] = best[t + step];
    __syncthreads();
  }
  if (t == 0) maxima[blockIdx.x] = best[0];
}

__global__ void two_for_each_thread(const int* x, int* sums, int n) {
  __shared__ int partial[64];
  int i = blockIdx.x * 128 + threadIdx.x, sum = i < n ? x[i] : 0;
  if (i + 64 < n) sum += x[i + 64];
  partial[threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int k = 1; k < 64; ++k) sum += partial[k];
    sums[blockIdx.x] = sum;
  }
}

__device__ float warp_sum(float value) {
#pragma unroll
  for (int offset = warpSize / 2; offset > 0; offset /= 2) value += __shfl_down_sync(~0u, value, offset);
  return value;
}

__device__ float block_sum(float value) {
  __shared__ float warps[32];
  int lane = threadIdx.x & 31, warp = threadIdx.x >> 5;
  value = warp_sum(value);
  if (lane == 0) warps[warp] = value;
  __syncthreads();
  value = threadIdx.x < blockDim.x / 32 ? warps[lane] : 0.0f;
  return warp == 0 ? warp_sum(value) : value;
}

__global__ void strided_partial_sums(const float* x, float* sums, int n) {
  float sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) sum += x[i];
  sum = block_sum(sum);
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

__device__ void atomic_max(float* address, float value) {
  int old = *(int*)address, assumed;
  do {
    assumed = old;
    old = atomicCAS((int*)address, assumed, __float_as_int(fmaxf(value, __int_as_float(assumed))));
  } while (assumed != old);
}

__global__ void maximum(const float* x, float* result, int n) {
  float best = -INFINITY;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
    best = fmaxf(best, x[i]);
  }
  for (int mask = 16; mask; mask >>= 1) best = fmaxf(best, __shfl_xor_sync(~0u, best, mask));
  if (threadIdx.x % 32 == 0) atomic_max(result, best);
}

__global__ void count_and_minimum(const int* x, int* count, int* lowest, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  if (x[i] > 0) atomicAdd(count, 1);
  atomicMin(lowest, x[i]);
}

__global__ void row_sum(const float* x, float* sums, int rows, int columns) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0;
  for (int c = 0; c < columns; ++c) sum += x[row * columns + c];
  sums[row] = sum;
}

__global__ void row_minimum(const __half* x, __half* minima, int rows, int columns) {
  for (int row = blockIdx.x * blockDim.x + threadIdx.x; row < rows; row += gridDim.x * blockDim.x) {
    const __half* values = x + (size_t)row * columns;
    float lowest = __half2float(values[0]);
    for (int c = 1; c < columns; c++) {
      float value = values[c];
      if (value < lowest) lowest = value;
    }
    minima[row] = lowest;
  }
}

__global__ void row_norm_by_block(const float* x, float* norms, int columns) {
  float sum = 0;
  for (int c = threadIdx.x; c < columns; c += blockDim.x) sum += fabsf(x[blockIdx.x * columns + c]);
  sum = block_sum(sum);
  if (threadIdx.x == 0) norms[blockIdx.x] = sqrtf(sum / columns);
}

__global__ void row_sum_by_warp(const float* x, float* sums, int rows, int columns) {
  int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
  if (row >= rows) return;
  float sum = 0;
  for (int c = lane; c < columns; c += 32) sum += x[row * columns + c];
  sum = warp_sum(sum);
  if (lane == 0) sums[row] = sum;
}

__global__ void softmax(const float* x, float* y, int rows, int columns) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row < rows) {
    float top = -FLT_MAX, sum = 0;
    for (int c = 0; c < columns; ++c) top = fmaxf(top, x[row * columns + c]);
    for (int c = 0; c < columns; ++c) sum += y[row * columns + c] = expf(x[row * columns + c] - top);
    for (int c = 0; c < columns; ++c) y[row * columns + c] /= sum;
  }
}

void run(int n) {
  const int blocks = (n + 127) / 128, threads = n % 2 ? 128 : 256;
  Array<float> x(n, 1), w(n, 2), y(n), total(1);
  Array<int> k(n, 3, 1000), sums(blocks), count(1), lowest(1);
  Array<__half> h(n, 4), minima(n);

  sum_by_atomics<<<blocks, 128>>>(x.data, total.data, n), total.read();
  dot<<<10, 128>>>(x.data, w.data, total.data, n), total.read();
  block_maximum<<<blocks, threads, threads * sizeof(float)>>>(x.data, y.data, n), y.read();
  two_for_each_thread<<<blocks, 64>>>(k.data, sums.data, n), sums.read();
  strided_partial_sums<<<n < 5 ? 1 : 5, 128>>>(x.data, y.data, n), y.read();
  total.set(0, -100);
  maximum<<<6, 64>>>(x.data, total.data, n), total.read();
  count_and_minimum<<<blocks, 128>>>(k.data, count.data, lowest.data, n), count.read(), lowest.read();
  for (int columns : {n, n < 333 ? 1 : 333}) {
    const int rows = n / columns;
    row_sum<<<(rows + 31) / 32, 32>>>(x.data, y.data, rows, columns), y.read();
    row_minimum<<<2, 32>>>(h.data, minima.data, rows, columns), minima.read();
    row_norm_by_block<<<rows, 64>>>(x.data, y.data, columns), y.read();
    row_sum_by_warp<<<(rows + 3) / 4, 128>>>(x.data, y.data, rows, columns), y.read();
    softmax<<<(rows + 31) / 32, 32>>>(x.data, y.data, rows, columns), y.read();
  }
}

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) run(atoi(argv[i]));
}
