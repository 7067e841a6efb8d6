// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// What CUDA's version macros would say. Tests of them choose the same code as in the original.
#pragma once

// Stands for __CUDA_ARCH__: a compute capability in the device pass, and undefined on the host.
// To take the branches for another GPU, compile with -DCUDA_COMPAT_SM=700, for instance.
#ifndef CUDA_COMPAT_SM
#define CUDA_COMPAT_SM 800
#endif
#ifdef __HIP_DEVICE_COMPILE__
#define CUDA_COMPAT_ARCH CUDA_COMPAT_SM
#define CUDA_COMPAT_ARCH_OF(sm) (sm)
#else
#define CUDA_COMPAT_ARCH_OF(sm) 0
#endif

// The toolkit that the port was made against, for CUDART_VERSION, CUDA_VERSION and nvcc's version.
#define CUDA_COMPAT_VERSION 12090
#define CUDA_COMPAT_VERSION_MAJOR 12
#define CUDA_COMPAT_VERSION_MINOR 9
#define CUDA_COMPAT_VERSION_BUILD 86

// Its libraries.
#define CUDA_COMPAT_CUB_VERSION 200802
#define CUDA_COMPAT_CUBLAS_VERSION 120902
#define CUDA_COMPAT_CUBLAS_VER_MAJOR 12
#define CUDA_COMPAT_CUBLAS_VER_MINOR 9
#define CUDA_COMPAT_CUBLAS_VER_PATCH 2
#define CUDA_COMPAT_CUFFT_VERSION 11401
#define CUDA_COMPAT_CUFFT_VER_MAJOR 11
#define CUDA_COMPAT_CUFFT_VER_MINOR 4
#define CUDA_COMPAT_CUFFT_VER_PATCH 1
#define CUDA_COMPAT_CURAND_VERSION 10310
#define CUDA_COMPAT_CURAND_VER_MAJOR 10
#define CUDA_COMPAT_CURAND_VER_MINOR 3
#define CUDA_COMPAT_CURAND_VER_PATCH 10
#define CUDA_COMPAT_CUSOLVER_VERSION 11705
#define CUDA_COMPAT_CUSOLVER_VER_MAJOR 11
#define CUDA_COMPAT_CUSOLVER_VER_MINOR 7
#define CUDA_COMPAT_CUSOLVER_VER_PATCH 5
#define CUDA_COMPAT_CUSPARSE_VERSION 12510
#define CUDA_COMPAT_CUSPARSE_VER_MAJOR 12
#define CUDA_COMPAT_CUSPARSE_VER_MINOR 5
#define CUDA_COMPAT_CUSPARSE_VER_PATCH 10
