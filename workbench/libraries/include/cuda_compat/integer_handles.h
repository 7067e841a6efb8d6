// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// Handles that are integers in CUDA and pointers in HIP.
#pragma once

typedef unsigned long long cuda_handle_t;

// For changing a handle of HIP's in place, as in `texture |= level`.
typedef unsigned long long __attribute__((may_alias)) cuda_aliased_handle_t;
