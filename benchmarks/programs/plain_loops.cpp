// The baseline for kernels.cu: each kernel's own steps as plain loops, with sizes from run time.
#include "workloads.h"

[[gnu::noinline]] void saxpy(int n, float a, const float* x, float* y) {
  for (int i = 0; i < n; i++) y[i] = a * x[i] + y[i];
}

[[gnu::noinline]] void naive_matmul(int n, const float* a, const float* b, float* c) {
  for (int row = 0; row < n; row++)
    for (int column = 0; column < n; column++) {
      float sum = 0;
      for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
      c[row * n + column] = sum;
    }
}

[[gnu::noinline]] void tiled_matmul(int n, const float* a, const float* b, float* c) {
  for (int top = 0; top < n; top += kTile)
    for (int left = 0; left < n; left += kTile) {
      float a_tile[kTile][kTile], b_tile[kTile][kTile], sums[kTile][kTile] = {};
      for (int start = 0; start < n; start += kTile) {
        for (int y = 0; y < kTile; y++)
          for (int x = 0; x < kTile; x++) {
            a_tile[y][x] = a[(top + y) * n + start + x];
            b_tile[y][x] = b[(start + y) * n + left + x];
          }
        for (int y = 0; y < kTile; y++)
          for (int x = 0; x < kTile; x++)
            for (int k = 0; k < kTile; k++) sums[y][x] += a_tile[y][k] * b_tile[k][x];
      }
      for (int y = 0; y < kTile; y++)
        for (int x = 0; x < kTile; x++) c[(top + y) * n + left + x] = sums[y][x];
    }
}

[[gnu::noinline]] void stencil(int n, const float* in, float* out) {
  for (int start = 0; start < n; start += kBlock) {
    float tile[kBlock + 2 * kRadius];
    for (int t = 0; t < kBlock + 2 * kRadius; t++) tile[t] = in[start + t];
    for (int t = 0; t < kBlock; t++) {
      float sum = 0;
      for (int k = 0; k <= 2 * kRadius; k++) sum += tile[t + k];
      out[start + t] = sum;
    }
  }
}

[[gnu::noinline]] void shuffle_sum(int n, const int* in, int* total) {
  for (int start = 0; start < n; start += 32) {
    int values[32], read[32];
    for (int lane = 0; lane < 32; lane++) values[lane] = in[start + lane];
    for (int offset = 16; offset > 0; offset /= 2) {
      for (int lane = 0; lane < 32; lane++)
        read[lane] = values[lane + offset < 32 ? lane + offset : lane];
      for (int lane = 0; lane < 32; lane++) values[lane] += read[lane];
      // Without this the compiler keeps only the sums that lead to lane 0.
      asm volatile("" : : "r"(values) : "memory");
    }
    __atomic_fetch_add(total, values[0], __ATOMIC_RELAXED);
  }
}

template <typename T, typename Step>
void measure(size_t results, Step step) {
  std::vector<T> out = pattern<T>(results);
  print_best_time([&] { step(out.data()); });
  print_checksum(out);
}

int main(int, char** arguments) {
  std::string name = arguments[1];
  int n = atoi(arguments[2]);
  if (name == "saxpy" || name == "strided_saxpy") {
    auto x = pattern<float>(n);
    measure<float>(n, [&](float* y) { saxpy(n, 2, x.data(), y); });
  } else if (name == "stencil") {
    auto in = pattern<float>(n + 2 * kRadius);
    measure<float>(n, [&](float* out) { stencil(n, in.data(), out); });
  } else if (name == "shuffle_sum") {
    auto in = pattern<int>(n);
    measure<int>(1, [&](int* total) { shuffle_sum(n, in.data(), total); });
  } else {
    auto a = pattern<float>(n * n), b = a;
    auto multiply = name == "naive_matmul" ? naive_matmul : tiled_matmul;
    measure<float>(n * n, [&](float* c) { multiply(n, a.data(), b.data(), c); });
  }
}
