// Code that the simulator runs for sixteen lanes at once. The host runs the same code thread by
// thread, and each line gives the number of results that differ.
#include <cuda_runtime.h>

#include <climits>
#include <cmath>
#include <cstdio>
#include <vector>

constexpr int kSize = 4096;

typedef short Shorts __attribute__((ext_vector_type(4)));

template <int kCase>
__host__ __device__ void work(int t, int n, const int* in, int* out) {
  if (kCase == 0) {  // Adjacent for some lanes only, the same for all, and scattered.
    out[t] = in[t % n] + 3 * in[t / n] + 5 * in[in[t] & 1023] + in[2 * t];
  } else if (kCase == 1) {  // Indices that wrap around between two lanes, or start outside.
    if (unsigned back = t - 5; back < unsigned(n)) out[back] = in[back] + 1;
    unsigned high = t + (INT_MAX - 20u);
    if (int(high) < 0) out[kSize / 2 + (int(high) + (1l << 31))] = t;
  } else if (kCase == 2) {
    int divisor = in[t] % 9 ? in[t] % 9 : n, big = in[t] * 2000000u;
    out[t] = big / (divisor == -1 ? 7 : divisor) ^ unsigned(big) % unsigned(divisor) ^
             (big * 77777l) / (divisor == -1 ? 3 : divisor) ^ (unsigned(big) | 1u << 31) / n;
  } else if (kCase == 3) {
    int value = 1;
    switch (n > 20 ? in[t] & 7 : n & 7) {
      case 0:
        value = in[t + 1];
      case 3:
        value += n;
        break;
      case 1:
      case 5:
        if (in[t] > 0) return;
        out[kSize / 2 + t] = 9;
    }
    if (n > 3 && t < n) value *= in[n];
    out[t] = value;
  } else if (kCase == 4) {
    Shorts four = reinterpret_cast<const Shorts*>(in)[n > 20 ? t : t ^ 5];
    four = (four.wzyx & short(255)) + four.xxyy % short(100);
    four.z = n;
    if (t % 3) reinterpret_cast<Shorts*>(out)[t] = four;
    reinterpret_cast<char*>(out + kSize / 2)[t] = four.y;
  } else if (kCase == 5) {  // A warp for each row, and a loop over shared rows.
    int sum = 0;
    for (int i = t % 32; i < n; i += 32) sum += out[t / 32 * 300 + i] = in[t / 32 * n + i] + sum % 5;
    for (int k = 0; k < n % 13; k++) sum = sum % 1000 * 3 + in[t + k];
    out[kSize - 1 - t] = sum;
  } else if (kCase == 6) {  // Members of small structs, of which the others must stay as they are.
    const int4 four = reinterpret_cast<const int4*>(in)[t];
    if (four.y % 3) reinterpret_cast<int3*>(out)[t].z = four.x + four.w * in[2 * t + n];
    if (t < n) reinterpret_cast<char4*>(out + kSize / 2)[t].y = ((const short*)in)[3 * t];
    Shorts* pairs = reinterpret_cast<Shorts*>(out + 5 * kSize / 8);
    if (t < 300) pairs[2 * t + 1] += reinterpret_cast<const Shorts*>(in)[4 * t].yzwx;
  }
}

template <int kCase>
__global__ void kernel(int n, const int* in, int* out) {
  work<kCase>((blockIdx.x * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x, n, in, out);
}

template <int kCase>
void check(int* in) {
  int differing = 0;
  for (dim3 block : {dim3(128), dim3(100), dim3(8, 5), dim3(1)})
    for (int n : {1, 5, 16, 77, 300}) {
      for (int i = 0; i < 2 * kSize; i++) in[i] = i * 7919 % 2001 - 1000;
      std::vector<int> expected(in + kSize, in + 2 * kSize);
      for (int t = 0; t < 3 * block.x * block.y; t++) work<kCase>(t, n, in, expected.data());
      kernel<kCase><<<3, block>>>(n, in, in + kSize);
      cudaDeviceSynchronize();
      for (int i = 0; i < kSize; i++) differing += in[kSize + i] != expected[i];
    }
  printf("%d\n", differing);
}

__global__ void functions(float* values) {
  float x = values[threadIdx.x];
  float results[] = {expf(x), exp2f(x), logf(x), log2f(x)};
  for (int i = 0; i < 4; i++) values[(i + 1) * blockDim.x + threadIdx.x] = results[i];
}

// Shuffles in a row.
__global__ void prefix_sums(int* values) {
  int value = values[threadIdx.x];
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    int below = __shfl_up_sync(~0u, value, distance);
    value += threadIdx.x % 32 >= distance ? below : 0;
  }
  values[threadIdx.x] = __shfl_xor_sync(~0u, value, 31);
}

// The same through volatile shared memory.
__global__ void shared_prefix_sums(int* values) {
  __shared__ volatile int sums[2 * 192];
  int place = 2 * threadIdx.x - threadIdx.x % 32;
  sums[place] = 0;
  sums[place += 32] = values[threadIdx.x];
  for (int distance = 1; distance < 32; distance *= 2) {
    __syncwarp();
    int sum = sums[place] + sums[place - distance];
    __syncwarp();
    sums[place] = sum;
  }
  values[threadIdx.x ^ 31] = sums[place];
}

int main() {
  int* in;
  cudaMallocManaged(&in, 2 * kSize * sizeof(int));
  check<0>(in), check<1>(in), check<2>(in), check<3>(in), check<4>(in), check<5>(in), check<6>(in);

  int wrong = 0;
  for (auto sums : {prefix_sums, shared_prefix_sums}) {
    for (int t = 0; t < 192; t++) in[t] = t;
    sums<<<1, 192>>>(in);
    cudaDeviceSynchronize();
    for (int t = 0; t < 192; t++) wrong += in[t ^ 31] != (t % 32 + 1) * (t + t / 32 * 32) / 2;
  }
  printf("%d\n", wrong);

  auto* values = reinterpret_cast<float*>(in);
  std::vector<float> x = {0, -0.f, 1, 8, -1, 1e-42f, 3e38f, INFINITY, -INFINITY, NAN, 88.7f, -103};
  while (x.size() < 1024) x.push_back((x.size() - 400.f) * .173f);
  std::copy(x.begin(), x.end(), values);
  functions<<<1, 1024>>>(values);
  cudaDeviceSynchronize();
  int differing = 0;
  for (int i = 0; i < 4 * 1024; i++) {
    double in = x[i % 1024], all[] = {exp(in), exp2(in), log(in), log2(in)};
    float exact = all[i / 1024], found = values[1024 + i];
    differing += exact != exact ? found == found
                                : found != exact && !(fabs(found - exact) <= 3e-7 * fabs(exact) + 3e-45);
  }
  printf("%d\n", differing);
}
