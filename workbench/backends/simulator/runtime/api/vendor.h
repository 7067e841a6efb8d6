// This folder is compiled twice, against CUDA's headers and against HIP's, so that each call has
// the signature that its vendor declares. A call that is missing here is reported as unsupported.
#pragma once

#ifdef __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#define GPU(name) hip##name
#define GPU_INTERNAL(name) __hip##name
#define BY_VENDOR(cuda, hip) hip
#else
#include <cuda_runtime_api.h>
#define GPU(name) cuda##name
#define GPU_INTERNAL(name) __cuda##name
#define BY_VENDOR(cuda, hip) cuda
#endif

#include "../host/copies.h"
#include "../host/streams.h"

using namespace sim;
using Error = GPU(Error_t);
using StreamHandle = GPU(Stream_t);

// Defines an API call whose body, the remaining arguments, returns a Status.
#define API(name, parameters, ...)                           \
  extern "C" Error name parameters {                         \
    return Error(api_call([&]() -> Status { __VA_ARGS__ })); \
  }

// Stores a call's result.
template <typename T, typename Value>
Status give(T* result, Value value) {
  if (!result) return kInvalidValue;
  *result = T(value);
  return kSuccess;
}

inline Dim3 to_dim3(dim3 size) { return {size.x, size.y, size.z}; }

struct Copy {
  Pitched to, from;
  Extent extent;
  int direction;

  Status check() const { return check_copy(to, from, extent, direction); }
  Work work() const {
    return [*this] { copy(to, from, extent); };
  }
};
Status copy_now(const Copy& copy);
Status copy_later(const Copy& copy, StreamHandle stream);
Copy copy_3d(const GPU(Memcpy3DParms) & parameters);

Status allocate_for_graph(void** result, size_t size);

// Checks the launch, and gives the work that runs it.
Status prepare_launch(Launch launch, void** arguments, Work& work);

inline Work host_work(GPU(HostFn_t) function, void* data) {
  return [=] {
    synchronize();
    function(data);
  };
}
