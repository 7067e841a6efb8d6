// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// For a function that both passes of a HIP compile see, and that plain C++ may read too.
#pragma once

#ifdef __HIP__
#define CUDA_COMPAT_HOST_DEVICE __attribute__((host, device))
#else
#define CUDA_COMPAT_HOST_DEVICE
#endif
