// The one simulated device: its properties and limits.
#include <cstdio>

#include "../host/heap.h"
#include "../host/trace.h"
#include "vendor.h"

namespace {

using Properties = BY_VENDOR(cudaDeviceProp, hipDeviceProp_t);
using Attribute = BY_VENDOR(cudaDeviceAttr, hipDeviceAttribute_t);
using Limit = BY_VENDOR(cudaLimit, hipLimit_t);

Properties read_properties() {
  const Device& device = properties();
  Properties p{};
  snprintf(p.name, sizeof p.name, "%s %s (simulated)", device.is_nvidia ? "NVIDIA" : "AMD",
           device.product.c_str());
#ifdef __HIP_PLATFORM_AMD__
  // rocPRIM picks the block sizes of its kernels by this name, so it is always the true one.
  snprintf(p.gcnArchName, sizeof p.gcnArchName, "%s", config().device.arch.c_str());
  p.maxSharedMemoryPerMultiProcessor = device.shared_bytes;
#endif
  p.major = device.major;
  p.minor = device.minor;
  p.warpSize = device.wave_size;
  p.multiProcessorCount = device.multiprocessors;
  p.maxThreadsPerMultiProcessor = device.threads_per_multiprocessor;
  p.maxBlocksPerMultiProcessor = 32;
  p.maxThreadsPerBlock = p.maxThreadsDim[0] = p.maxThreadsDim[1] = kMaxLanes;
  p.maxThreadsDim[2] = device.is_nvidia ? 64 : kMaxLanes;
  p.maxGridSize[0] = 0x7fffffff;
  p.maxGridSize[1] = p.maxGridSize[2] = device.is_nvidia ? 65535 : 65536;
  p.totalGlobalMem = config().memory_bytes;
  p.totalConstMem = device.is_nvidia ? 65536 : 0x7fffffff;
  p.sharedMemPerBlock = device.default_shared_bytes;
  p.sharedMemPerBlockOptin = p.sharedMemPerMultiprocessor = device.shared_bytes;
  p.regsPerBlock = p.regsPerMultiprocessor = 65536;
  p.memPitch = 0x7fffffff;
  p.textureAlignment = 512;
  p.texturePitchAlignment = 32;
  p.l2CacheSize = 4 << 20;
  p.clockRate = p.memoryClockRate = 1'000'000;
  p.memoryBusWidth = 4096;
  p.asyncEngineCount = 2;
  p.deviceOverlap = p.concurrentKernels = p.canMapHostMemory = p.unifiedAddressing =
      p.managedMemory = p.concurrentManagedAccess = p.cooperativeLaunch =
          p.streamPrioritiesSupported = p.hostRegisterSupported = p.memoryPoolsSupported =
              p.computePreemptionSupported = 1;
  return p;
}

int read_attribute(Attribute attribute) {
  Properties p = read_properties();
#define RENAMED(cuda, hip, field)                             \
  case BY_VENDOR(cudaDevAttr##cuda, hipDeviceAttribute##hip): \
    return p.field;
#define SAME(name, field) RENAMED(name, name, field)
  switch (attribute) {
    SAME(MaxThreadsPerBlock, maxThreadsPerBlock)
    SAME(MaxBlockDimX, maxThreadsDim[0])
    SAME(MaxBlockDimY, maxThreadsDim[1])
    SAME(MaxBlockDimZ, maxThreadsDim[2])
    SAME(MaxGridDimX, maxGridSize[0])
    SAME(MaxGridDimY, maxGridSize[1])
    SAME(MaxGridDimZ, maxGridSize[2])
    SAME(MaxSharedMemoryPerBlock, sharedMemPerBlock)
    SAME(MaxSharedMemoryPerMultiprocessor, sharedMemPerMultiprocessor)
    SAME(TotalConstantMemory, totalConstMem)
    SAME(WarpSize, warpSize)
    SAME(MaxPitch, memPitch)
    SAME(MaxRegistersPerBlock, regsPerBlock)
    SAME(MaxRegistersPerMultiprocessor, regsPerMultiprocessor)
    SAME(ClockRate, clockRate)
    SAME(MemoryClockRate, memoryClockRate)
    SAME(L2CacheSize, l2CacheSize)
    SAME(MaxThreadsPerMultiProcessor, maxThreadsPerMultiProcessor)
    SAME(ComputeCapabilityMajor, major)
    SAME(ComputeCapabilityMinor, minor)
    SAME(ComputeMode, computeMode)
    SAME(Integrated, integrated)
    SAME(KernelExecTimeout, kernelExecTimeoutEnabled)
    SAME(EccEnabled, ECCEnabled)
    SAME(PciBusId, pciBusID)
    SAME(PciDeviceId, pciDeviceID)
    SAME(PciDomainId, pciDomainID)
    SAME(TextureAlignment, textureAlignment)
    SAME(TexturePitchAlignment, texturePitchAlignment)
    SAME(AsyncEngineCount, asyncEngineCount)
    SAME(ConcurrentKernels, concurrentKernels)
    SAME(CanMapHostMemory, canMapHostMemory)
    SAME(UnifiedAddressing, unifiedAddressing)
    SAME(ManagedMemory, managedMemory)
    SAME(ConcurrentManagedAccess, concurrentManagedAccess)
    SAME(PageableMemoryAccess, pageableMemoryAccess)
    SAME(HostNativeAtomicSupported, hostNativeAtomicSupported)
    SAME(CooperativeLaunch, cooperativeLaunch)
    SAME(ComputePreemptionSupported, computePreemptionSupported)
    SAME(StreamPrioritiesSupported, streamPrioritiesSupported)
    SAME(HostRegisterSupported, hostRegisterSupported)
    SAME(MemoryPoolsSupported, memoryPoolsSupported)
    SAME(IsMultiGpuBoard, isMultiGpuBoard)
    RENAMED(MultiProcessorCount, MultiprocessorCount, multiProcessorCount)
    RENAMED(MaxBlocksPerMultiprocessor, MaxBlocksPerMultiProcessor, maxBlocksPerMultiProcessor)
    RENAMED(MaxSharedMemoryPerBlockOptin, SharedMemPerBlockOptin, sharedMemPerBlockOptin)
    RENAMED(GlobalMemoryBusWidth, MemoryBusWidth, memoryBusWidth)
    RENAMED(GpuOverlap, DeviceOverlap, deviceOverlap)
#ifdef __HIP_PLATFORM_AMD__
    case hipDeviceAttributeWallClockRate:
      return p.clockRate;
    case hipDeviceAttributeImageSupport:
      return properties().has_textures;
#else
    case cudaDevAttrReservedSharedMemoryPerBlock:
      return p.reservedSharedMemPerBlock;
#endif
    default:
      unsupported(format("device attribute %d", attribute));
  }
}

size_t& limit_value(Limit limit) {
  if (limit == GPU(LimitMallocHeapSize)) return device_heap_bytes();
  // The others are only kept: the simulator's stacks and print buffer are larger than a GPU's.
  return forever<std::map<Limit, size_t>>()
      .try_emplace(limit, limit == GPU(LimitStackSize) ? 1024 : 1 << 20)
      .first->second;
}

Status check_device(int device) { return device == 0 ? kSuccess : kInvalidDevice; }

int runtime_version() { return properties().is_nvidia ? 12090 : 70200000; }

}  // namespace

API(GPU(GetDeviceCount), (int* result), return give(result, 1);)
API(GPU(GetDevice), (int* result), return give(result, 0);)
API(GPU(SetDevice), (int device), return check_device(device);)
API(GPU(SetDeviceFlags), (unsigned), return kSuccess;)
API(GPU(GetDeviceFlags), (unsigned* result), return give(result, GPU(DeviceMapHost));)
API(BY_VENDOR(cudaChooseDevice, hipChooseDevice), (int* result, const Properties*),
    return give(result, 0);)
API(BY_VENDOR(cudaGetDeviceProperties, hipGetDeviceProperties), (Properties * result, int device),
    return device ? kInvalidDevice : give(result, read_properties());)
API(GPU(DeviceGetAttribute), (int* result, Attribute attribute, int device),
    return device ? kInvalidDevice : give(result, read_attribute(attribute));)
API(GPU(DeviceCanAccessPeer), (int* result, int device, int peer),
    return device || peer ? kInvalidDevice : give(result, 0);)
API(GPU(DeviceSetLimit), (Limit limit, size_t value), return give(&limit_value(limit), value);)
API(GPU(DeviceGetLimit), (size_t* result, Limit limit), return give(result, limit_value(limit));)
API(GPU(DeviceSetCacheConfig), (BY_VENDOR(cudaFuncCache, hipFuncCache_t)), return kSuccess;)
API(GPU(DeviceSetSharedMemConfig), (GPU(SharedMemConfig)), return kSuccess;)
API(GPU(RuntimeGetVersion), (int* result), return give(result, runtime_version());)
API(GPU(DriverGetVersion), (int* result), return give(result, runtime_version());)
API(GPU(DeviceSynchronize), (), return synchronize();)
API(GPU(ProfilerStart), (), return kSuccess;)
API(GPU(ProfilerStop), (), return kSuccess;)
#ifdef __HIP_PLATFORM_AMD__
// Marks for a profiler, which change nothing. NVTX's own headers do the same with none attached.
extern "C" {
void roctxMarkA(const char*) {}
int roctxRangePushA(const char*) { return 0; }
int roctxRangePop() { return 0; }
u64 roctxRangeStartA(const char*) { return 0; }
void roctxRangeStop(u64) {}
}
#else
API(cudaThreadSynchronize, (), return synchronize();)
API(cudaThreadExit, (), return reset_device(), kSuccess;)
#endif

extern "C" Error GPU(DeviceReset)() {
  reset_device();
  return GPU(Success);
}
