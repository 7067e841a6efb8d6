// Loops that the simulator runs an iteration at a time for all lanes. The host runs the same code
// thread by thread, and each line gives the number of results that differ.
#include <cuda_runtime.h>

#include <cstdio>
#include <vector>

constexpr int kSize = 1 << 15;

template <int kLoop>
__host__ __device__ int walk(int t, int threads, int n, const int* in, int* out) {
  int sum = 0;
  if (kLoop == 0) {
    for (int i = t; i < n; i += threads) out[i] += in[i];
  } else if (kLoop == 1) {  // Downwards, with a counter that is used afterwards.
    long i = n - 1 - t;
    for (; i >= 0; i -= threads) sum = sum * 3 % 1001 + in[i];
    sum += i;
  } else if (kLoop == 2) {
    for (const int* next = in + t; next < in + n; next += threads) sum += *next;
  } else if (kLoop == 3) {  // Lanes leave one after another.
    for (int k = t % 64 < 40 ? 0 : 3; k <= t && k < 50; k++) sum += in[k * threads + t] * k;
  } else if (kLoop == 4) {  // Lanes reach the inner loop in different rounds of the outer.
    for (int round = 0; round < n % 7 + 2; round++)
      if ((t + round) % 3)
        for (int i = t + round; i < n; i += threads) sum += in[i] * (round + 1);
  } else if (kLoop == 5) {  // A stride that grows.
    for (int i = t, stride = threads; i < n; i += stride, stride += threads) out[i] = in[i] + stride;
  } else if (t % 2) {
    for (int i = t; i < n; i += threads) out[i] = in[i];
  } else {
    for (int i = t; i < n / 2; i += threads) sum += out[i] = -in[i];
  }
  return sum;
}

template <int kLoop>
__global__ void kernel(int n, int rounds, const int* in, int* out, int* sums) {
  int t = (blockIdx.x * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  for (int round = 0; round < rounds; round++) {
    sums[t] += walk<kLoop>(t, gridDim.x * blockDim.x * blockDim.y, n - round, in, out);
    if (rounds > 1) __syncthreads();
  }
}

template <int kLoop>
void check() {
  int *in, differing = 0;
  cudaMallocManaged(&in, 3 * kSize * sizeof(int));
  for (dim3 block : {dim3(128), dim3(100), dim3(16, 5), dim3(1)})
    for (int n : {0, 70, 1536, 5003})
      for (int rounds : {1, 3}) {
        for (int i = 0; i < 3 * kSize; i++) in[i] = i * 7 % 11;
        std::vector<int> expected(in, in + 3 * kSize);
        int threads = 3 * block.x * block.y;
        for (int round = 0; round < rounds; round++)
          for (int t = 0; t < threads; t++)
            expected[2 * kSize + t] += walk<kLoop>(t, threads, n - round, in, &expected[kSize]);
        kernel<kLoop><<<3, block>>>(n, rounds, in, in + kSize, in + 2 * kSize);
        cudaDeviceSynchronize();
        for (int i = 0; i < 3 * kSize; i++) differing += in[i] != expected[i];
      }
  printf("%d\n", differing);
}

// Threads that skip the loop do not overtake the others.
__global__ void take_tickets(int n, const int* in, int* tickets) {
  int sum = 0;
  for (int i = threadIdx.x; i < n; i += blockDim.x) sum += in[i];
  tickets[1 + threadIdx.x] = atomicAdd(tickets, 1) + sum;
}

int main() {
  check<0>(), check<1>(), check<2>(), check<3>(), check<4>(), check<5>(), check<6>();
  int *in, *tickets, differing = 0;
  for (int** array : {&in, &tickets}) {
    cudaMallocManaged(array, 256 * sizeof(int));
    cudaMemset(*array, 0, 256 * sizeof(int));
  }
  take_tickets<<<1, 128>>>(45, in, tickets);
  cudaDeviceSynchronize();
  for (int t = 0; t < 128; t++) differing += tickets[1 + t] != t;
  printf("%d\n", differing);
}
