// The simulated devices, their properties and their limits.
#include <cstdio>

#include "../host/heap.h"
#include "../host/textures.h"
#include "../host/trace.h"
#include "vendor.h"

namespace {

using Properties = BY_VENDOR(cudaDeviceProp, hipDeviceProp_t);
using Attribute = BY_VENDOR(cudaDeviceAttr, hipDeviceAttribute_t);
using Limit = BY_VENDOR(cudaLimit, hipLimit_t);

void describe_textures(Properties& p, const TextureLimits& limits) {
  p.maxTexture1D = limits.flat[0];
  p.maxSurface1D = p.maxTexture1DLayered[0] = p.maxTexture2DLayered[0] = p.maxTexture2DLayered[1] =
      limits.layered[0];
  p.maxTexture1DLayered[1] = p.maxTexture2DLayered[2] = limits.layered[2];
  p.maxTexture1DLinear = limits.linear;
  std::copy_n(limits.flat, 2, p.maxTexture2D);
  std::copy_n(limits.flat, 2, p.maxSurface2D);
  std::copy_n(limits.solid, 3, p.maxTexture3D);
  std::copy_n(limits.solid, 3, p.maxSurface3D);
}

Properties read_properties(int number) {
  const Device& device = properties();
  Properties p{};
  snprintf(p.name, sizeof p.name, "%s %s (simulated)", device.is_nvidia ? "NVIDIA" : "AMD",
           device.product.c_str());
#ifdef __HIP_PLATFORM_AMD__
  // rocPRIM picks the block sizes of its kernels by this name, so it is always the true one.
  snprintf(p.gcnArchName, sizeof p.gcnArchName, "%s", config().device.arch.c_str());
  p.maxSharedMemoryPerMultiProcessor = device.shared_bytes;
  auto& has = p.arch;
  has.hasGlobalInt32Atomics = has.hasGlobalFloatAtomicExch = has.hasSharedInt32Atomics =
      has.hasSharedFloatAtomicExch = has.hasFloatAtomicAdd = has.hasGlobalInt64Atomics =
          has.hasSharedInt64Atomics = has.hasDoubles = has.hasWarpVote = has.hasWarpBallot =
              has.hasWarpShuffle = has.hasThreadFenceSystem = has.has3dGrid = 1;
#endif
  p.pciBusID = number;
  p.uuid.bytes[0] = number;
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
  if (device.has_textures) describe_textures(p, texture_limits(device));
  p.textureAlignment = p.surfaceAlignment = texture_limits(device).alignment;
  p.texturePitchAlignment = texture_limits(device).pitch_alignment;
  p.canUseHostPointerForRegisteredMem = p.computePreemptionSupported = device.is_nvidia;
  p.globalL1CacheSupported = p.localL1CacheSupported = 1;
  p.l2CacheSize = 4 << 20;
  p.clockRate = p.memoryClockRate = 1'000'000;
  p.memoryBusWidth = 4096;
  p.asyncEngineCount = 2;
  p.deviceOverlap = p.concurrentKernels = p.canMapHostMemory = p.unifiedAddressing =
      p.managedMemory = p.concurrentManagedAccess = p.cooperativeLaunch =
          p.streamPrioritiesSupported = p.hostRegisterSupported = p.memoryPoolsSupported = 1;
  p.ipcEventSupported = 1;
  p.memoryPoolSupportedHandleTypes = GPU(MemHandleTypePosixFileDescriptor);
  return p;
}

int read_attribute(Attribute attribute, int number) {
  Properties p = read_properties(number);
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
    SAME(SurfaceAlignment, surfaceAlignment)
    SAME(MaxTexture1DWidth, maxTexture1D)
    SAME(MaxTexture2DWidth, maxTexture2D[0])
    SAME(MaxTexture2DHeight, maxTexture2D[1])
    SAME(MaxTexture3DWidth, maxTexture3D[0])
    SAME(MaxTexture3DHeight, maxTexture3D[1])
    SAME(MaxTexture3DDepth, maxTexture3D[2])
    RENAMED(MaxTexture1DLinearWidth, MaxTexture1DLinear, maxTexture1DLinear)
    SAME(CanUseHostPointerForRegisteredMem, canUseHostPointerForRegisteredMem)
    SAME(GlobalL1CacheSupported, globalL1CacheSupported)
    SAME(LocalL1CacheSupported, localL1CacheSupported)
    RENAMED(ReservedSharedMemoryPerBlock, ReservedSharedMemPerBlock, reservedSharedMemPerBlock)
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
    SAME(MemoryPoolSupportedHandleTypes, memoryPoolSupportedHandleTypes)
    SAME(IsMultiGpuBoard, isMultiGpuBoard)
    RENAMED(MultiProcessorCount, MultiprocessorCount, multiProcessorCount)
    RENAMED(MaxBlocksPerMultiprocessor, MaxBlocksPerMultiProcessor, maxBlocksPerMultiProcessor)
    RENAMED(MaxSharedMemoryPerBlockOptin, SharedMemPerBlockOptin, sharedMemPerBlockOptin)
    RENAMED(GlobalMemoryBusWidth, MemoryBusWidth, memoryBusWidth)
    RENAMED(GpuOverlap, DeviceOverlap, deviceOverlap)
#ifdef __HIP_PLATFORM_AMD__
    case hipDeviceAttributeWallClockRate:
      return p.clockRate;
    case hipDeviceAttributeVirtualMemoryManagementSupported:
      return 1;
    case hipDeviceAttributeImageSupport:
      return properties().has_textures;
#endif
    default:
      unsupported(format("device attribute %d", attribute));
  }
}

size_t& limit_value(Limit limit) {
  if (limit == GPU(LimitMallocHeapSize)) return device_heap_bytes();
  // The others are only kept: the simulator's stacks and print buffer are larger than a GPU's.
  size_t usual = limit == GPU(LimitStackSize) ? 1024 : 1 << 20;
  BY_VENDOR(if (limit == cudaLimitDevRuntimePendingLaunchCount) usual = 2048, );
  return forever<std::map<Limit, size_t>>().try_emplace(limit, usual).first->second;
}

template <typename Use>
Status with_limit(Limit limit, Use use) {
  if (kIsHip && limit != GPU(LimitMallocHeapSize) && limit != GPU(LimitStackSize))
    return refuse(kUnsupportedLimit, "ROCm has limits only for the stack and the heap");
  return use(limit_value(limit));
}

Status set_flags(unsigned flags) {
  unsigned known = BY_VENDOR(cudaDeviceMask,
                             hipDeviceScheduleMask | hipDeviceMapHost | hipDeviceLmemResizeToMax);
  unsigned schedule = flags & GPU(DeviceScheduleMask);
  return flags & ~known || schedule & (schedule - 1)
             ? refuse(kInvalidValue, "its flags are invalid")
             : kSuccess;
}

template <typename T>
bool is_on_current_device(const void* object) {
  return static_cast<const T*>(object)->device == current_device();
}

Status reset_device() {
  const int device = current_device();
  wait_for(work_on_device(device));
  free_all(device);
  destroy_handles(Stream::kKind, is_on_current_device<Stream>);
  destroy_handles(StreamEvent::kKind, is_on_current_device<StreamEvent>);
  peers_of(device).reset();
  clear_errors();
  return kSuccess;
}

constexpr int kVersion = BY_VENDOR(CUDART_VERSION, HIP_VERSION);

}  // namespace

API(GPU(GetDeviceCount), (int* result), return give(result, device_count());)
API(GPU(GetDevice), (int* result), return give(result, current_device());)
API(GPU(SetDevice), (int device), return set_device(device);)
API(GPU(SetDeviceFlags), (unsigned flags), return set_flags(flags);)
API(GPU(GetDeviceFlags), (unsigned* result), return give(result, GPU(DeviceMapHost));)
API(BY_VENDOR(cudaChooseDevice, hipChooseDevice), (int* result, const Properties*),
    return give(result, 0);)
API(BY_VENDOR(cudaGetDeviceProperties, hipGetDeviceProperties), (Properties * result, int device),
    return on_device(device, [&] { return give(result, read_properties(device)); });)
API(GPU(DeviceGetAttribute), (int* result, Attribute attribute, int device),
    return on_device(device, [&] { return give(result, read_attribute(attribute, device)); });)
API(GPU(DeviceGetPCIBusId), (char* text, int size, int device), return on_device(device, [&] {
      return snprintf(text, size, "0000:%02X:00.0", device), kSuccess;
    });)
API(GPU(DeviceSetLimit), (Limit limit, size_t value),
    return with_limit(limit, [&](size_t& known) { return give(&known, value); });)
API(GPU(DeviceGetLimit), (size_t* result, Limit limit),
    return with_limit(limit, [&](size_t known) { return give(result, known); });)
API(GPU(RuntimeGetVersion), (int* result), return give(result, kVersion);)
API(GPU(DriverGetVersion), (int* result), return give(result, kVersion);)
API(GPU(DeviceSynchronize), (), return wait_for_device();)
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
API(cudaThreadSynchronize, (), return wait_for_device();)
API(cudaThreadExit, (), return reset_device();)
#endif

// It is the one call that works after a fault.
extern "C" Error GPU(DeviceReset)() {
  RuntimeLock lock;
  clear_errors();
  return Error(api_call(reset_device));
}
