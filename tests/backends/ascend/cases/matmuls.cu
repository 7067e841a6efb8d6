// Matrix products as people write them. Each three arguments are the sizes M, N and K of one run.
#include "harness.h"

#define TILE 16

__global__ void naive(const float* a, const float* b, float* c, int m, int n, int k) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m || col >= n) return;
  float sum = 0;
  for (int i = 0; i < k; ++i) sum += a[row * k + i] * b[i * n + col];
  c[row * n + col] = sum;
}

// The rows go along x, and the result is scaled and added to.
__global__ void scaled(int m, int n, int k, float alpha, const float* a, const float* b, float beta, float* c) {
  const unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < m && y < n) {
    float sum = 0;
    for (int i = 0; i < k; ++i) sum = fmaf(b[i * n + y], a[x * k + i], sum);
    c[x * n + y] = alpha * sum + beta * c[x * n + y];
  }
}

// A linear layer: the weights are transposed, and the sum starts from the bias.
__global__ void linear(const float* x, const float* w, const float* bias, float* y, int m, int n, int k) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < m * n; i += gridDim.x * blockDim.x) {
    const float *in = x + i / n * k, *weights = w + i % n * k;
    float sum = bias[i % n];
    for (int j = 0; j < k; ++j) sum += *in++ * *weights++;
    y[i] = sum > 0 ? sum : 0.125f * sum;
  }
}

__global__ void by_columns(const float* a, const float* b, const float* shift, float* c, int m, int n, int k) {
  for (int col = blockIdx.y * blockDim.y + threadIdx.y; col < n; col += gridDim.y * blockDim.y) {
    for (int row = blockIdx.x * blockDim.x + threadIdx.x; row < m; row += gridDim.x * blockDim.x) {
      c[row + col * m] = 0;
      for (int i = 0; i < k; ++i) c[row + col * m] += a[i + row * k] * b[col + i * n];
      if (shift) c[row + col * m] += shift[col];
    }
  }
}

template <typename T>
__global__ void tiled(const T* a, const T* b, const T* bias, T* c, int m, int n, int k) {
  __shared__ T left[TILE][TILE], right[TILE][TILE + 1];
  int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * TILE + ty, col = blockIdx.x * TILE + tx;
  float sum = 0;
  for (int t = 0; t < (k + TILE - 1) / TILE; ++t) {
    if (row < m && t * TILE + tx < k) {
      left[ty][tx] = a[row * k + t * TILE + tx];
    } else {
      left[ty][tx] = 0.0f;
    }
    right[ty][tx] = t * TILE + ty < k && col < n ? b[(t * TILE + ty) * n + col] : T(0.0f);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < TILE; ++i) sum += float(left[ty][i]) * float(right[i][tx]);
    __syncthreads();
  }
  if (row < m && col < n) c[row * n + col] = T(fmaxf(sum + float(bias[col]), 0.0f));
}

// The tile is as wide as the block, and the last one is cut short.
__global__ void short_tiles(const __half* a, const __half* b, float* c, int m, int n, int k) {
  extern __shared__ float tiles[];
  const int width = blockDim.x, tx = threadIdx.x, ty = threadIdx.y;
  float *left = tiles, *right = tiles + width * width, sum = 0;
  const int row = blockIdx.y * width + ty, col = blockIdx.x * width + tx;
  for (int first = 0; first < k; first += width) {
    if (row < m && first + tx < k) left[ty * width + tx] = __half2float(a[row * k + first + tx]);
    if (col < n && first + ty < k) right[ty * width + tx] = __half2float(b[(first + ty) * n + col]);
    __syncthreads();
    for (int i = 0; i < width && first + i < k; ++i) sum += left[ty * width + i] * right[i * width + tx];
    __syncthreads();
  }
  if (row < m && col < n) c[row * n + col] = sum;
}

// Each of 64 threads has 4 x 2 results in registers, and the pointers move from tile to tile.
__global__ void patches(const float* a, const float* b, float* c, int m, int n, int k) {
  constexpr int ROWS = 32, COLUMNS = 16, DEPTH = 8;
  __shared__ float left[DEPTH * ROWS], right[DEPTH * COLUMNS];
  const int top = blockIdx.y * ROWS, side = blockIdx.x * COLUMNS;
  const int down = threadIdx.x / 8 * 4, across = threadIdx.x % 8;
  float sums[4][2] = {{0}}, held[2];
  a += top * k;
  b += side;
  for (int t = 0; t < ceil(k / (float)DEPTH); ++t) {
    for (int i = threadIdx.x; i < ROWS * DEPTH; i += blockDim.x) {
      const int r = i / DEPTH, j = i % DEPTH;
      left[j * ROWS + r] = top + r < m && t * DEPTH + j < k ? a[r * k + j] : 0;
    }
    for (int j = threadIdx.x / COLUMNS; j < DEPTH; j += 4) {
      const int s = threadIdx.x % COLUMNS;
      right[j * COLUMNS + s] = side + s < n && t * DEPTH + j < k ? b[j * n + s] : 0;
    }
    __syncthreads();
    a += DEPTH;
    b += DEPTH * n;
    for (int j = 0; j < DEPTH; ++j) {
      for (int s = 0; s < 2; ++s) held[s] = right[j * COLUMNS + across + 8 * s];
      for (int r = 0; r < 4; ++r) {
        for (int s = 0; s < 2; ++s) sums[r][s] += left[j * ROWS + down + r] * held[s];
      }
    }
    __syncthreads();
  }
  for (int r = 0; r < 4; ++r) {
    for (int s = 0; s < 2; ++s) {
      const int row = top + down + r, col = side + across + 8 * s;
      if (row < m && col < n) c[row * n + col] = sums[r][s];
    }
  }
}

dim3 cover(int across, int down, int width = TILE, int height = TILE) {
  return dim3((across + width - 1) / width, (down + height - 1) / height);
}

int main(int argc, char** argv) {
  for (int i = 1; i + 2 < argc; i += 3) {
    const int m = atoi(argv[i]), n = atoi(argv[i + 1]), k = atoi(argv[i + 2]);
    Array<float> a(m * k, 1), b(k * n, 2), bias(n, 3), c(m * n, 4);
    Array<__half> ah(m * k, 5), bh(k * n, 6), biash(n, 7), ch(m * n);
    const dim3 block(TILE, TILE);
    scaled<<<cover(m, n), block>>>(m, n, k, 0.5f, a.data, b.data, -2, c.data);
    c.read();
    naive<<<cover(n, m, 32, 4), dim3(32, 4)>>>(a.data, b.data, c.data, m, n, k);
    c.read();
    linear<<<3, 100>>>(a.data, b.data, bias.data, c.data, m, n, k);
    c.read();
    by_columns<<<dim3(2, 3), block>>>(a.data, b.data, bias.data, c.data, m, n, k);
    c.read();
    by_columns<<<dim3(2, 3), block>>>(a.data, b.data, nullptr, c.data, m, n, k);
    c.read();
    tiled<<<cover(n, m), block>>>(a.data, b.data, bias.data, c.data, m, n, k);
    c.read();
    tiled<<<cover(n, m), block>>>(ah.data, bh.data, biash.data, ch.data, m, n, k);
    ch.read();
    short_tiles<<<cover(n, m, 8, 8), dim3(8, 8), 2 * 64 * sizeof(float)>>>(ah.data, bh.data, c.data, m, n, k);
    c.read();
    patches<<<cover(n, m, 16, 32), 64>>>(a.data, b.data, c.data, m, n, k);
    c.read();
  }
}
