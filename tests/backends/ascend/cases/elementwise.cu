// Element-wise kernels, run at each length that the arguments give.
#include "harness.h"

__global__ void saxpy(int n, float a, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}

__global__ void relu(const float* __restrict__ x, float* __restrict__ y, size_t n) {
  for (size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
    y[i] = fmaxf(x[i], 0.0f);
}

__device__ __forceinline__ float gelu_of(float v) {
  return 0.5f * v * (1.0f + tanhf(0.7978845608f * (v + 0.044715f * v * v * v)));
}

__global__ void __launch_bounds__(256) gelu(const float* x, float* y, int n) {
  const int i = threadIdx.x + blockDim.x * blockIdx.x;
  if (i >= n) return;
  y[i] = gelu_of(x[i]);
}

template <typename T>
__device__ T clamped(T v, T low, T high) {
  if (v < low) return low;
  if (v > high) return high;
  return v;
}

template <typename T>
__global__ void clamp(const T* x, T* y, T low, T high, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  while (i < n) {
    y[i] = clamped(x[i], low, high);
    i += gridDim.x * blockDim.x;
  }
}

__global__ void bias_silu(const float* x, const float* bias, float* y, int n, int columns) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    float v = x[i];
    if (bias != nullptr) v += bias[i % columns];
    y[i] = v / (1.0f + __expf(-v));
  }
}

__global__ void scale_rows(float* x, const float* scale, const float* shift, int rows, int columns) {
  int column = blockIdx.x * blockDim.x + threadIdx.x;
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < rows && column < columns) x[row * columns + column] *= scale[row] + shift[column];
}

__global__ void to_short_floats(const float* x, __half* h, __nv_bfloat16* b, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    h[i] = __float2half(x[i] * 20001.3f);
    b[i] = __float2bfloat16(x[i] / 3);
  }
}

__global__ void half_axpy(const __half* x, __half* y, __half a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] > a ? __hadd(x[i], y[i]) : a * x[i];
}

__global__ void bf16_product(const __nv_bfloat16* a, const __nv_bfloat16* b, __nv_bfloat16* c, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] * b[i];
}

__global__ void quantize(const float* x, int* whole, signed char* small, float step, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    whole[i] = (int)roundf(x[i] / step) + __float2int_rd(x[i]);
    small[i] = min(max(__float2int_rn(x[i] * 40), -128), 127);
  }
}

__global__ void is_finite(const float* x, bool* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = isfinite(x[i]);
}

__global__ void masked_fill(float* x, const bool* keep, float value, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count && !keep[i]) x[i] = value;
}

__global__ void hash(const int* x, unsigned* y, int* z, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    unsigned h = (x[i] + i) * 2654435761u;
    h ^= h >> 15;
    y[i] = h > 0x90000000u ? h << 3 : ~h;
    z[i] = x[i] / 8 + x[i] % 7 - abs(x[i]);
  }
}

__global__ void difference(const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = i == 0 ? x[i] : x[i] - x[i - 1] + i * 0.5f;
}

struct Adam {
  float rate, beta;
};

__global__ void adam(float* w, float* m, const float* g, const float* a, const float* b, Adam p, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    if (g[i] == 0) continue;
    m[i] = p.beta * m[i] + (1 - p.beta) * g[i];
    w[i] -= p.rate * m[i] * rsqrtf(a[i] * a[i] + b[i] * b[i] + expf(p.beta));
  }
}

void run(int n) {
  const int threads = 256, blocks = (n + threads - 1) / threads;
  const int columns = n < 1000 ? n : 1000, rows = n / columns;
  Array<float> x(n, 1), y(n, 2), z(n, 3), odd(n, 4), bias(n, 5);
  odd.set(0, NAN), odd.set(5, INFINITY), odd.set(n - 1, -INFINITY);
  Array<int> k(n, 6, 1000), j(n);
  Array<unsigned> u(n);
  Array<signed char> c(n);
  Array<unsigned char> flags(n);
  Array<__half> h(n), g(n, 7);
  Array<__nv_bfloat16> b(n), d(n, 8);

  saxpy<<<blocks, threads>>>(n, 2.5f, x.data, y.data), y.read();
  saxpy<<<1, 100>>>(n, -1.0f, x.data, y.data), y.read();  // Too few threads for a long array.
  relu<<<4, 64>>>(odd.data, y.data, n), y.read();
  gelu<<<blocks, threads>>>(x.data, y.data, n), y.read();
  clamp<<<8, 128>>>(odd.data, y.data, -1.0f, 2.0f, n), y.read();
  clamp<int><<<8, 128>>>(k.data, j.data, -100, 3000, n), j.read();
  bias_silu<<<blocks, threads>>>(x.data, bias.data, y.data, n, columns), y.read();
  bias_silu<<<blocks, threads>>>(x.data, nullptr, y.data, n, columns), y.read();
  dim3 tile(32, 4), tiles((columns + 31) / 32, (rows + 3) / 4);
  scale_rows<<<tiles, tile>>>(y.data, x.data, bias.data, rows, columns), y.read();
  to_short_floats<<<blocks, threads>>>(x.data, h.data, b.data, n), h.read(), b.read();
  half_axpy<<<blocks, threads>>>(g.data, h.data, __float2half(0.3f), n), h.read();
  bf16_product<<<blocks, threads>>>(b.data, d.data, b.data, n), b.read();
  quantize<<<blocks, threads>>>(x.data, j.data, c.data, 0.125f, n), j.read(), c.read();
  is_finite<<<blocks, threads>>>(odd.data, (bool*)flags.data, n), flags.read();
  masked_fill<<<blocks, threads>>>(odd.data, (bool*)flags.data, 9.0f, n), odd.read();
  hash<<<blocks, threads>>>(k.data, u.data, j.data, n), u.read(), j.read();
  difference<<<blocks, threads>>>(x.data, y.data, n), y.read();
  adam<<<16, 32>>>(y.data, z.data, x.data, odd.data, bias.data, {0.1f, 0.9f}, n), y.read(), z.read();
}

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) run(atoi(argv[i]));
}
