// Runs a kernel on two blocks and prints a hash of each result that its threads put. With an
// argument, the program prints every value instead.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstring>
#include <vector>

constexpr int kInputs = 4096, kSlots = 64;
inline bool verbose;

struct Thread {
  const unsigned* in;
  unsigned long long* out;
  int slot;

  __device__ int rank() const {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  }
  __device__ int lane() const { return rank() % 32; }
  __device__ int size() const { return blockDim.x * blockDim.y * blockDim.z; }
  __device__ int id() const { return blockIdx.x * size() + rank(); }
  __device__ unsigned input(int n = 0) const { return in[(id() + 601 * n) % kInputs]; }

  template <class T>
  __device__ void put(T value) {
    unsigned long long bits = 0;
    memcpy(&bits, &value, sizeof value);
    out[slot++ * 2 * size() + id()] = bits + 1;
  }
};

// Seeded random words, of which a quarter are edge values of int and float.
inline std::vector<unsigned> inputs() {
  const unsigned edges[] = {0, 1, ~0u, 0x80000000, 0x7fffffff, 0x7fc00000, 0x7f800000, 31};
  std::vector<unsigned> words(kInputs);
  unsigned long long state = 20240229;
  for (unsigned& word : words) {
    state = state * 6364136223846793005ull + 1442695040888963407ull;
    word = state >> 62 == 0 ? edges[state >> 40 & 7] : unsigned(state >> 24);
  }
  return words;
}

inline void run(const char* name, void (*kernel)(Thread), dim3 block) {
  const size_t threads = 2 * block.x * block.y * block.z;
  std::vector<unsigned long long> results(kSlots * threads);
  unsigned* in;
  unsigned long long* out;
  cudaMalloc(&in, kInputs * 4);
  cudaMalloc(&out, results.size() * 8);
  cudaMemcpy(in, inputs().data(), kInputs * 4, cudaMemcpyHostToDevice);
  cudaMemset(out, 0, results.size() * 8);
  kernel<<<2, block>>>(Thread{in, out, 0});
  if (cudaDeviceSynchronize() != cudaSuccess) printf("%s failed\n", name);
  cudaMemcpy(results.data(), out, results.size() * 8, cudaMemcpyDeviceToHost);
  printf("%s %ux%ux%u:", name, block.x, block.y, block.z);
  for (int slot = 0; slot < kSlots; ++slot) {
    unsigned long long hash = 0;
    for (size_t i = 0; i < threads; ++i)
      hash = (hash ^ hash >> 29) * 31 + results[slot * threads + i];
    if (hash == 0) continue;
    if (verbose) printf("\n  [%d]", slot);
    printf(" %06llx", hash % 16777213);
    for (size_t i = 0; verbose && i < threads; ++i)
      printf(" %llx", results[slot * threads + i] - 1);
  }
  printf("\n");
  cudaFree(in);
  cudaFree(out);
}

#define RUN(kernel, ...) run(#kernel, kernel, dim3(__VA_ARGS__))
