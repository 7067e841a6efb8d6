// Lets device code call Thrust's algorithms with `thrust::device`, which then run in one thread.
//
// Thrust names their parallel forms in a dead branch, so that the device pass makes their kernels.
// Clang refuses that host code in a function that a kernel calls, but not within a host lambda.
#pragma once

#include_next <thrust/system/cuda/detail/cdp_dispatch.h>

#if defined(__CUDA_ARCH__) && !defined(CUB_DETAIL_CDPv1)
// Whatever such a form returns.
struct WorkbenchAnything {
  template <class... Parts>
  WorkbenchAnything(Parts&&...);
};

#undef THRUST_CDP_DISPATCH
#define THRUST_CDP_DISPATCH(parallel, serial) \
  (void)[&] __host__()->::WorkbenchAnything { \
    NV_IF_TARGET(NV_ANY_TARGET, parallel);    \
    return {};                                \
  };                                          \
  NV_IF_TARGET(NV_ANY_TARGET, serial)
#endif
