// Registration, launches, and what programs ask about their kernels.
#include <cstring>
#include <span>
#include <utility>

#include "../checkers/launch_errors.h"
#include "../host/children.h"
#include "../host/device_variables.h"
#include "../host/textures.h"
#include "../host/trace.h"
#include "vendor.h"

namespace {

struct Configuration {
  dim3 grid, block;
  size_t shared_bytes;
  StreamHandle stream;
};
// A stack, since one launch's arguments may make another launch.
thread_local std::vector<Configuration> configurations;
thread_local bool has_chevrons = false;  // The launch that comes next.

// What the compiler wraps a file's GPU binary in.
struct BinaryWrapper {
  int magic, version;
  const char* binary;
};

const char* unit_of(void** handle) { return reinterpret_cast<BinaryWrapper*>(handle)->binary; }

Status check_current(const Stream& stream) {
  if (stream.device == current_device()) return kSuccess;
  return refuse(kInvalidHandle, format("its stream is on device %d, and the current device is %d",
                                       stream.device, current_device()));
}

Status launch(const void* function, const Configuration& c, void** arguments, bool is_cooperative) {
  Launch wanted{find_kernel(function), to_dim3(c.grid), to_dim3(c.block), c.shared_bytes,
                is_cooperative};
  Work work;
  Status status = prepare_launch(function, wanted, arguments, work);
  if (!status && device_count() > 1) status = with_stream(c.stream, check_current);
  if (!status) status = submit(c.stream, std::move(work));
  if (std::exchange(has_chevrons, false) && status) note_failed_launch(wanted);
  return status;
}

Status launch_with_attributes(const GPU(LaunchConfig_t) & c, const void* function,
                              void** arguments) {
  bool is_cooperative = false;
  for (const GPU(LaunchAttribute) & attribute : std::span(c.attrs, c.numAttrs))
    switch (attribute.id) {
      case GPU(LaunchAttributeCooperative):
        is_cooperative = attribute.val.cooperative;
        break;
      case GPU(LaunchAttributeAccessPolicyWindow):
      case GPU(LaunchAttributePriority):
      case GPU(LaunchAttributeMemSyncDomain):
      case GPU(LaunchAttributeMemSyncDomainMap):
        break;
      default:
        unsupported(format("launch attribute %d", attribute.id));
    }
  if (kIsHip && c.numAttrs && !is_cooperative)
    return refuse(kInvalidConfiguration, "ROCm takes attributes only for a cooperative launch");
  return launch(function, {c.gridDim, c.blockDim, c.dynamicSmemBytes, c.stream}, arguments,
                is_cooperative);
}

bool reaches_host(const Launch& launch) {
  return std::ranges::any_of(launch.kernel->pointers, [&](const PointerArgument& argument) {
    const Allocation* allocation = find_allocation(launch.pointer(argument));
    return allocation && !allocation->is_on_device();
  });
}

template <typename Use>
Status with_kernel(const void* function, Use use) {
  const Kernel* kernel = find_kernel(function);
  return kernel ? use(*kernel) : kInvalidFunction;
}

Status active_blocks(int* result, const void* function, int threads, size_t shared_bytes) {
  return with_kernel(function, [&](const Kernel& kernel) {
    return give(result, blocks_per_multiprocessor(properties(), kernel, threads, shared_bytes));
  });
}

}  // namespace

Status prepare_launch(const void* function, Launch launch, void** arguments, Work& work) {
  if (Status status = check_launch(launch)) return status;
  if (!arguments && launch.kernel->arguments.size) return kInvalidValue;
  launch.set_arguments(arguments);
  bool polls = launch.kernel->has_polls;
  std::string name = format("kernel %s", launch.kernel->name);
  work = {Work::Kernel, name, {}, polls, polls && reaches_host(launch)};
  work.run = KernelRun{function, name, current_device(), std::move(launch)};
  return kSuccess;
}

std::vector<Touch> KernelRun::operator()() const {
  std::vector<Touch> touches = with_variables_of(device, [&] { return run_with_children(launch); });
  add_texture_reads(name, touches);
  check_registered_memory(name, touches);
  check_peer_access(device, name, touches);
  return touches;
}

extern "C" {

void** GPU_INTERNAL(RegisterFatBinary)(void* wrapper) { return static_cast<void**>(wrapper); }
// What a file calls in place of that if it has relocatable device code.
void GPU_INTERNAL(RegisterLinkedBinary)(void (*register_symbols)(void**), void* wrapper) {
  register_symbols(static_cast<void**>(wrapper));
}
void GPU_INTERNAL(RegisterFatBinaryEnd)(void**) {}
void GPU_INTERNAL(UnregisterFatBinary)(void**) {}
void GPU_INTERNAL(RegisterFunction)(void** unit, const void* handle, const char* symbol) {
  register_kernel(unit_of(unit), handle, symbol);
}
void GPU_INTERNAL(RegisterVar)(void** unit, void* handle, const char* symbol) {
  register_variable(unit_of(unit), handle, symbol);
}
void GPU_INTERNAL(RegisterTexture)(void** unit, void* handle, const char* symbol) {
  register_variable(unit_of(unit), handle, symbol);
}
void GPU_INTERNAL(RegisterManagedVar)(void** unit, void** handle, void* initial, const char* symbol,
                                      size_t size) {
  register_managed_variable(unit_of(unit), handle, initial, symbol, size);
}

Error GPU_INTERNAL(PushCallConfiguration)(dim3 grid, dim3 block, size_t shared_bytes,
                                          StreamHandle stream) {
  configurations.push_back({grid, block, shared_bytes, stream});
  return GPU(Success);
}

Error GPU_INTERNAL(PopCallConfiguration)(dim3* grid, dim3* block, size_t* shared_bytes,
                                         StreamHandle* stream) {
  Configuration top = configurations.back();
  configurations.pop_back();
  has_chevrons = true;
  *grid = top.grid, *block = top.block, *shared_bytes = top.shared_bytes, *stream = top.stream;
  return GPU(Success);
}
}

STREAM_API(LaunchKernel,
           (const void* function, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
            StreamHandle stream),
           return launch(function, {grid, block, shared_bytes, stream}, arguments, false);)
STREAM_API(LaunchCooperativeKernel,
           (const void* function, dim3 grid, dim3 block, void** arguments,
            BY_VENDOR(size_t, unsigned) shared_bytes, StreamHandle stream),
           return launch(function, {grid, block, shared_bytes, stream}, arguments, true);)

STREAM_API(LaunchKernelExC, (const GPU(LaunchConfig_t) * c, const void* function, void** arguments),
           return c ? launch_with_attributes(*c, function, arguments) : kInvalidConfiguration;)

#ifdef __HIP_PLATFORM_AMD__
extern "C" Error hipExtLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                                    size_t shared_bytes, StreamHandle stream, hipEvent_t start,
                                    hipEvent_t stop, int flags) {
  if (flags) unsupported("hipExtAnyOrderLaunch");
  Error status = start ? hipEventRecord(start, stream) : hipSuccess;
  if (!status) status = hipLaunchKernel(function, grid, block, arguments, shared_bytes, stream);
  return stop && !status ? hipEventRecord(stop, stream) : status;
}
#endif

API(GPU(FuncGetAttributes), (GPU(FuncAttributes) * result, const void* function),
    return with_kernel(function, [&](const Kernel& kernel) {
      GPU(FuncAttributes) attributes{};
      // CUB learns from a kernel of its own what it was compiled for, and sizes its grids by that.
      const Device& device = strstr(kernel.where->file, "/cub/") ? config().device : properties();
      attributes.binaryVersion = attributes.ptxVersion = device.major * 10 + device.minor;
      attributes.maxThreadsPerBlock = kernel.max_threads;
      attributes.sharedSizeBytes = kernel.shared_bytes;
      attributes.maxDynamicSharedSizeBytes = dynamic_shared_limit(kernel);
      attributes.numRegs = 32;  // A stand-in, for occupancy sums. `inspect` gives the real count.
      return give(result, attributes);
    });)
API(GPU(FuncSetAttribute), (const void* function, GPU(FuncAttribute) attribute, int value),
    return with_kernel(function, [&](const Kernel& kernel) {
      if (attribute == GPU(FuncAttributePreferredSharedMemoryCarveout))
        return value < -1 || value > 100 ? kInvalidValue : kSuccess;
      if (attribute != GPU(FuncAttributeMaxDynamicSharedMemorySize)) return kSuccess;
      if (value < 0 || value + kernel.shared_bytes > config().device.shared_bytes)
        return refuse(kInvalidValue, format("a block has at most %lu bytes of shared memory",
                                            config().device.shared_bytes));
      if (config().device.is_nvidia) dynamic_shared_limit(kernel) = value;
      return kSuccess;
    });)
API(GPU(FuncSetCacheConfig), (const void* function, BY_VENDOR(cudaFuncCache, hipFuncCache_t)),
    return find_kernel(function) ? kSuccess : kInvalidFunction;)

API(GPU(OccupancyMaxActiveBlocksPerMultiprocessor),
    (int* result, const void* function, int threads, size_t shared_bytes),
    return active_blocks(result, function, threads, shared_bytes);)
API(GPU(OccupancyMaxActiveBlocksPerMultiprocessorWithFlags),
    (int* result, const void* function, int threads, size_t shared_bytes, unsigned),
    return active_blocks(result, function, threads, shared_bytes);)

#ifdef __HIP_PLATFORM_AMD__
// CUDA's header works this out from the calls above.
API(hipOccupancyMaxPotentialBlockSize,
    (int* grid, int* threads, const void* function, size_t shared_bytes, int limit),
    return with_kernel(function, [&](const Kernel& kernel) {
      u64 most = limit > 0 ? std::min<u64>(limit, kernel.max_threads) : kernel.max_threads;
      give(grid, properties().multiprocessors *
                     blocks_per_multiprocessor(properties(), kernel, most, shared_bytes));
      return give(threads, most);
    });)
#endif
