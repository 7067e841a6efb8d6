#pragma once
#include <cuda_runtime.h>

// Adds `count` values in device memory to `*total`.
cudaError_t add_up(const int *values, int count, int *total);
