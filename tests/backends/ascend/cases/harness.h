// Device arrays with repeatable contents. Reading one back lets `verify` compare it.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cstdlib>
#include <vector>

// Multiples of 1/16 in [-4, 4), whose sums are exact in any order.
inline float sample(int i, unsigned seed) {
  unsigned bits = (i + 1u) * 2654435761u + seed * 40503u;
  bits = (bits ^ bits >> 15) * 2246822519u;
  return (int(bits >> 25) - 64) / 16.0f;
}

template <typename T>
struct Array {
  Array(int count, unsigned seed, float scale = 1) : count(count) {
    std::vector<T> values(count);
    for (int i = 0; i < count; ++i) values[i] = T(sample(i, seed) * scale);
    cudaMalloc(&data, count * sizeof(T));
    cudaMemcpy(data, values.data(), count * sizeof(T), cudaMemcpyHostToDevice);
  }
  explicit Array(int count) : count(count) {
    cudaMalloc(&data, count * sizeof(T));
    cudaMemset(data, 0, count * sizeof(T));
  }
  ~Array() { cudaFree(data); }
  void set(int i, T value) {
    cudaMemcpy(data + i % count, &value, sizeof(T), cudaMemcpyHostToDevice);
  }
  void read() {
    std::vector<char> bytes(count * sizeof(T));
    cudaMemcpy(bytes.data(), data, bytes.size(), cudaMemcpyDeviceToHost);
  }
  T* data;
  int count;
};
