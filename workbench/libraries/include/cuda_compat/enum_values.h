// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// The numbers behind the enums of CUDA's libraries, which ROCm's number differently.
#pragma once

namespace cuda_compat {

// The two numberings never overlap, so a value that needs no change passes through.
template <int... Pairs>
struct numbering {
  static constexpr int to_rocm(int value) { return translate(value, 0); }
  static constexpr int to_cuda(int value) { return translate(value, 1); }

 private:
  static constexpr int translate(int value, int from) {
    const int pairs[] = {Pairs...};
    for (unsigned i = 0; i < sizeof...(Pairs); i += 2) {
      if (pairs[i + from] == value) return pairs[i + 1 - from];
    }
    return value;
  }
};

// Each pair is CUDA's number, then ROCm's.
using blas_operation = numbering<0, 111, 1, 112, 2, 113>;  // N, T, C
using blas_fill = numbering<0, 122, 1, 121, 2, 123>;       // LOWER, UPPER, FULL
using blas_diagonal = numbering<0, 131, 1, 132>;           // NON_UNIT, UNIT
using blas_side = numbering<0, 141, 1, 142>;               // LEFT, RIGHT
using solver_eigen_mode = numbering<0, 201, 1, 202>;       // NOVECTOR, VECTOR
using solver_eigen_type = numbering<1, 211, 2, 212, 3, 213>;

}  // namespace cuda_compat
