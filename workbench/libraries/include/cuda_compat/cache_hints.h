// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// CUDA's loads and stores with cache hints, for every type.
#pragma once

#ifdef __HIP__  // Plain C++ may read a macro that names these.

#include "memory_access.h"

template <class T>
__device__ T __ldca(const T* address) {
  return *address;
}

template <class T>
__device__ T __ldcg(const T* address) {
  return cuda_compat::load_coherent<T>(address, cuda_compat::device_scope);
}

template <class T>
__device__ T __ldcv(const T* address) {
  return cuda_compat::load_coherent<T>(address, cuda_compat::system_scope);
}

template <class T>
__device__ T __ldcs(const T* address) {
  return cuda_compat::load_streaming<T>(address);
}

template <class T>
__device__ T __ldlu(const T* address) {
  return cuda_compat::load_streaming<T>(address);
}

template <class T>
__device__ void __stwb(T* address, cuda_compat::Same<T> value) {
  *address = value;
}

template <class T>
__device__ void __stcg(T* address, cuda_compat::Same<T> value) {
  cuda_compat::store_coherent(address, value, cuda_compat::device_scope);
}

template <class T>
__device__ void __stwt(T* address, cuda_compat::Same<T> value) {
  cuda_compat::store_coherent(address, value, cuda_compat::system_scope);
}

template <class T>
__device__ void __stcs(T* address, cuda_compat::Same<T> value) {
  cuda_compat::store_streaming(address, value);
}

#endif  // __HIP__
