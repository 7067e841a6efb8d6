// As much of CUDA's runtime as cuRAND's headers use, for a HIP compiler.
#pragma once

#include <hip/hip_runtime.h>

using cudaStream_t = hipStream_t;
enum libraryPropertyType : int;
