// Less usual ways to write kernels of the same kinds.
#include <algorithm>
#include <climits>
#include <cmath>

#include "harness.h"

#define BLOCK 64
#define EACH(i, n) for (long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x; i < (n); i += (long long)blockDim.x * gridDim.x)

constexpr float kSlope = 0.125f;
enum Activation { kNone, kLeaky, kSquare };

namespace ops {

template <Activation kind, bool twice>
static __global__ void activate(const float* x, float* y, long long n) {
  EACH(i, n) {
    auto v = x[i];
    if constexpr (kind == kLeaky) v = v >= 0 ? v : v * kSlope;
    y[i] = twice ? 2 * v : v;
  }
}

}  // namespace ops

extern "C" __global__ void by_mode(const float* x, float* y, int mode, unsigned n) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i > n - 1) return;
  switch (mode) {
    case kLeaky:
      y[i] = std::max(x[i], kSlope * x[i]);
      break;
    case kSquare:
    case 7:
      y[i] = std::pow(x[i], 2.0f);
      break;
    default:
      y[i] = std::exp(-std::abs(x[i]));
  }
}

__device__ void split(float v, float& whole, float* fraction) {
  whole = truncf(v);
  if (v == whole) {
    *fraction = -1;
    return;
  }
  *fraction = v - whole;
}

__global__ void parts(const float* x, float* whole, float* fraction, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) split(__ldg(x + i), whole[i], &fraction[i]);
}

__global__ void channels(const float* x, const float* bias, const float* gain, float* y, int n, int c, int area) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = (x[i] + bias[i / area % c]) * *gain;
}

__global__ void four_each(const float* x, float* y, int n) {
  int base = blockIdx.x * blockDim.x * 4 + threadIdx.x;
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    int i = base + k * blockDim.x;
    if (i < n) y[i] = x[i] + 1;
  }
}

__global__ void horner(const float* x, float* y, int n) {
  const float coefficients[4] = {0.5f, -1, 2, 0.25f};
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float v = 0;
  for (int k = 3; k >= 0; --k) v = v * x[i] + coefficients[k];
  y[i] = v;
}

__global__ void brighten(unsigned char* pixels, short* levels, float gain, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    pixels[i] = (unsigned char)fminf(255.0f, (pixels[i] + i % 200) * gain);
    levels[i] -= pixels[i] > 99;
  }
}

__global__ void inner_rows(const float* x, float* y, int rows, int columns, int step) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, row = i / columns;
  if (row >= rows) return;
  y[i] = row > 0 && i - 2u < 400u ? x[i - columns] : step ? 12 / step : i < (step - 5 & 7);
}

__global__ void one_block(const float* x, float* y) { y[threadIdx.x] = -x[threadIdx.x]; }

__global__ void one_thread(const float* x, float* out, int n) {
  if (blockIdx.x == 0 && threadIdx.x == 0) {
    float best = x[0];
    for (int i = 1; i < n; ++i) best = x[i] > best ? x[i] : best;
    *out = best;
  }
}

template <unsigned size>
__device__ void last_warp(volatile float* s, unsigned t) {
  if (size >= 64) s[t] += s[t + 32];
  s[t] += s[t + 16], s[t] += s[t + 8], s[t] += s[t + 4], s[t] += s[t + 2], s[t] += s[t + 1];
}

template <typename T, unsigned size>
__global__ void unrolled_sum(const T* x, T* sums, unsigned n) {
  __shared__ T s[size];
  unsigned t = threadIdx.x, i = blockIdx.x * size * 2 + t;
  T sum = 0;
  while (i < n) {
    sum += x[i];
    if (i + size < n) sum += x[i + size];
    i += size * 2 * gridDim.x;
  }
  s[t] = sum;
  __syncthreads();
  if (size >= 128) {
    if (t < 64) s[t] += s[t + 64];
    __syncthreads();
  }
  if (t < 32) last_warp<size>(s, t);
  if (t == 0) sums[blockIdx.x] = s[0];
}

__global__ void accumulated_in_shared(const int* x, int* top, int n) {
  __shared__ int s[BLOCK];
  s[threadIdx.x] = INT_MIN;
  for (int i = blockIdx.x * BLOCK + threadIdx.x; i < n; i += BLOCK * gridDim.x) {
    s[threadIdx.x] = max(s[threadIdx.x], x[i]);
  }
  __syncthreads();
  for (int step = BLOCK / 2; step; step /= 2) {
    if (threadIdx.x < step) s[threadIdx.x] = max(s[threadIdx.x], s[threadIdx.x + step]);
    __syncthreads();
  }
  if (!threadIdx.x) atomicMax(top, s[0]);
}

__global__ void shared_atomics(const float* x, float* total, int n) {
  __shared__ float sum;
  if (threadIdx.x == 0) sum = 0;
  __syncthreads();
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(&sum, x[i]);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

__global__ void row_top(const float* x, float* top, int rows, int columns) {
  __shared__ float s[BLOCK];
  for (int row = blockIdx.x; row < rows; row += gridDim.x) {
    float best = -1e30f;
    for (int c = threadIdx.x; c < columns; c += blockDim.x) best = fmaxf(best, x[row * columns + c]);
    s[threadIdx.x] = best;
    __syncthreads();
    for (int step = blockDim.x / 2; step > 0; step >>= 1) {
      if (threadIdx.x < step) s[threadIdx.x] = fmaxf(s[threadIdx.x], s[threadIdx.x + step]);
      __syncthreads();
    }
    if (threadIdx.x == 0) top[row] = s[0];
    __syncthreads();
  }
}

__global__ void row_sum_by_atomics(const float* x, float* sums, int rows, int columns) {
  int c = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y;
  if (row < rows && c < columns) atomicAdd(&sums[row], x[row * columns + c]);
}

__global__ void row_sum_by_division(const float* x, float* sums, int n, int columns) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(&sums[i / columns], x[i]);
}

__global__ void product_in_place(const float* a, const float* v, float* y, int rows, int columns) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row < rows) {
    for (int c = 0; c < columns; ++c) y[row] += a[row * columns + c] * v[c];
  }
}

__global__ void standardize(const float* x, float* y, int columns) {
  __shared__ float s[BLOCK];
  const float* in = x + blockIdx.x * columns;
  float sum = 0;
  for (int c = threadIdx.x; c < columns; c += BLOCK) sum += in[c];
  s[threadIdx.x] = sum;
  __syncthreads();
  for (int step = BLOCK / 2; step > 0; step >>= 1) {
    if (threadIdx.x < step) s[threadIdx.x] += s[threadIdx.x + step];
    __syncthreads();
  }
  for (int c = threadIdx.x; c < columns; c += BLOCK) y[blockIdx.x * columns + c] = in[c] - s[0] / columns;
}

void run(int n) {
  int threads = BLOCK;
  const int blocks = (n + threads - 1) / threads, columns = std::min(n, 150), rows = n / columns;
  Array<float> x(n, 1), y(n, 2), z(n), total(1);
  Array<int> k(n, 3, 100), top(1);
  Array<unsigned char> pixels(n);
  Array<short> levels(n, 4, 100);

  ops::activate<kLeaky, true><<<3, threads>>>(x.data, y.data, n), y.read();
  for (int mode : {0, 1, 7}) by_mode<<<blocks, threads>>>(x.data, y.data, mode, n), y.read();
  parts<<<blocks, threads>>>(x.data, y.data, z.data, n), y.read(), z.read();
  channels<<<blocks, threads>>>(x.data, z.data, x.data, y.data, n, std::min(n, 3), 50), y.read();
  four_each<<<(blocks + 3) / 4, threads>>>(x.data, y.data, n), y.read();
  horner<<<blocks, threads>>>(x.data, y.data, n), y.read();
  brighten<<<blocks, threads>>>(pixels.data, levels.data, 1.5f, n), pixels.read(), levels.read();
  inner_rows<<<blocks, threads>>>(x.data, y.data, rows, columns, 0), y.read();
  one_block<<<1, columns>>>(x.data, y.data), y.read();
  one_thread<<<2, 32>>>(x.data, total.data, n), total.read();
  unrolled_sum<float, 128><<<std::min(n, 3), 128>>>(x.data, y.data, n), y.read();
  accumulated_in_shared<<<4, BLOCK>>>(k.data, top.data, n), top.read();
  shared_atomics<<<blocks, threads>>>(x.data, total.data, n), total.read();
  row_top<<<2, BLOCK>>>(x.data, y.data, rows, columns), y.read();
  row_sum_by_atomics<<<dim3(3, rows), BLOCK>>>(x.data, y.data, rows, columns), y.read();
  row_sum_by_division<<<blocks, threads>>>(x.data, y.data, n, columns), y.read();
  product_in_place<<<blocks, threads>>>(x.data, z.data, y.data, rows, columns), y.read();
  standardize<<<rows, BLOCK>>>(x.data, y.data, columns), y.read();
}

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) run(atoi(argv[i]));
}
