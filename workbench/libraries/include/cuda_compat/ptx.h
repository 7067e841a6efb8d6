// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// What all translated PTX needs. The other ptx_*.h hold one function for each instruction that is
// more than a C++ operator, under the instruction's name.
#pragma once

#ifdef __HIP__  // Plain C++ may read a macro that names these.

#include "base.h"

namespace ptx_compat {

template <class T, int N>
using vector = T __attribute__((ext_vector_type(N)));

using f16 = _Float16;
using bf16 = __bf16;
using f16x2 = vector<f16, 2>;
using bf16x2 = vector<bf16, 2>;

// The same bits as another type: PTX registers have a size, and each instruction gives them a type.
template <class To, class From>
__device__ To as(From value) {
  return cuda_compat::from_bits<To>(value);
}

// Sets a 64-bit operand, which may be an integer or a pointer.
template <class T>
__device__ void assign(T& operand, uint64_t value) {
  operand = (typename std::remove_volatile<T>::type)value;
}

// The carry flag, for chains that pass from one function to another. It takes one byte of shared
// memory for each thread that a block can have.
__device__ inline bool& thread_carry() {
  __shared__ bool flags[1024];
  return flags[(threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x];
}

// Nanoseconds, from the constant-rate counter: 25 MHz up to gfx90a, and 100 MHz since.
__device__ inline uint64_t globaltimer() {
#if defined(__gfx906__) || defined(__gfx908__) || defined(__gfx90a__) || defined(__gfx9_generic__)
  return wall_clock64() * 40;
#else
  return wall_clock64() * 10;
#endif
}

}  // namespace ptx_compat

#endif  // __HIP__
