// Lets a program's own functions and operators win over those that HIP has and CUDA lacks.
#pragma once

#include <type_traits>

#ifdef __HIP__

// Of two candidates that fit a call equally well, clang takes the one with this attribute.
#define CUDA_COMPAT_PREFERRED __attribute__((enable_if(true, "")))

namespace cuda_compat {

template <class From, class To>
using if_converts = typename std::enable_if<std::is_convertible<From, To>::value &&
                                            !std::is_same<From, To>::value>::type;

}  // namespace cuda_compat

// HIP's vector operators take a scalar of any type, so `v * 2` would pass over a program's
// operator*(float4, float). These convert the scalar first, as the call did in CUDA.
#define CUDA_COMPAT_FORWARD_RIGHT(Vector, op, Scalar)                                        \
  template <class S, class = cuda_compat::if_converts<S, Scalar>>                            \
  CUDA_COMPAT_PREFERRED __attribute__((host, device)) inline auto operator op(Vector v, S s) \
      ->decltype(v op static_cast<Scalar>(s)) {                                              \
    return v op static_cast<Scalar>(s);                                                      \
  }
#define CUDA_COMPAT_FORWARD_LEFT(Scalar, op, Vector)                                         \
  template <class S, class = cuda_compat::if_converts<S, Scalar>>                            \
  CUDA_COMPAT_PREFERRED __attribute__((host, device)) inline auto operator op(S s, Vector v) \
      ->decltype(static_cast<Scalar>(s) op v) {                                              \
    return static_cast<Scalar>(s) op v;                                                      \
  }

#else

#define CUDA_COMPAT_PREFERRED
#define CUDA_COMPAT_FORWARD_RIGHT(Vector, op, Scalar)
#define CUDA_COMPAT_FORWARD_LEFT(Scalar, op, Vector)

#endif
