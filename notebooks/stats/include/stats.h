#pragma once

#include <cuda_runtime.h>

constexpr int kBlockSize = 128;

// Both take device pointers, and add to *result.
cudaError_t count_above(const int* values, int n, int limit, int* result);
cudaError_t sum(const int* values, int n, int* result);
