// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// Lets a program's own functions and operators win over those that HIP has and CUDA lacks.
#pragma once

#ifdef __clang__
// Of two candidates that fit a call equally well, clang takes the one with this attribute.
#define CUDA_COMPAT_PREFERRED __attribute__((enable_if(true, "")))
#else
#define CUDA_COMPAT_PREFERRED
#endif
