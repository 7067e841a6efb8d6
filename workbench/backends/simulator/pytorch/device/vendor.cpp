// What libc10_cuda and libtorch_cuda give to extensions: the device, its streams and its memory.
// For ROCm this file goes through PyTorch's hipify, as theirs do.
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAStream.h>
#include <c10/cuda/impl/CUDAGuardImpl.h>

#include <mutex>
#include <unordered_map>

#include "device.h"

namespace c10::cuda {
namespace {

thread_local StreamId current_id = 0;

// A stream's id is its handle, which is null for the default one.
CUDAStream stream_of(StreamId id) {
  return CUDAStream(CUDAStream::UNCHECKED, Stream(Stream::UNSAFE, Device(kCUDA, 0), id));
}

cudaError_t status_of(DeviceIndex device) {
  return device > 0 ? cudaErrorInvalidDevice : cudaSuccess;
}

// It keeps no pool, so that each tensor is an allocation of its own to the checkers.
class TensorAllocator final : public CUDACachingAllocator::CUDAAllocator {
  using Stats = CachingDeviceAllocator::DeviceStats;
  static constexpr size_t kCountedUnit = 512;

 public:
  static TensorAllocator& only() {
    static auto* made = new TensorAllocator;
    return *made;
  }

  void* raw_alloc(size_t size) override {
    if (!size) return nullptr;
    void* start = sim::sim_allocate_tensor(size, false);
    TORCH_CHECK_WITH(OutOfMemoryError, start, "CUDA out of memory. Tried to allocate ", size,
                     " bytes on the simulated device.");
    std::lock_guard lock(mutex_);
    size_t counted = sizes_[start] = (size + kCountedUnit - 1) / kCountedUnit * kCountedUnit;
    stats_.allocated_bytes[0].increase(counted);
    stats_.allocation[0].increase(1);
    return start;
  }

  void raw_delete(void* start) override {
    if (!start) return;
    sim::sim_free_tensor(start);
    std::lock_guard lock(mutex_);
    stats_.allocated_bytes[0].decrease(sizes_[start]);
    stats_.allocation[0].decrease(1);
    sizes_.erase(start);
  }

  DataPtr allocate(size_t size) override {
    void* start = raw_alloc(size);
    return {start, start, raw_deleter(), Device(kCUDA, 0)};
  }

  DeleterFnPtr raw_deleter() const override {
    return [](void* start) { only().raw_delete(start); };
  }

  void copy_data(void* to, const void* from, size_t size) const override {
    simulated::check(sim::sim_copy_tensor(to, from, size, simulated::current_stream()));
  }

  Stats getDeviceStats(DeviceIndex) override {
    std::lock_guard lock(mutex_);
    Stats stats = stats_;
    stats.reserved_bytes = stats.active_bytes = stats.requested_bytes = stats.allocated_bytes;
    stats.segment = stats.active = stats.allocation;
    return stats;
  }

  void resetAccumulatedStats(DeviceIndex) override {
    stats_.allocated_bytes[0].reset_accumulated();
    stats_.allocation[0].reset_accumulated();
  }

  void resetPeakStats(DeviceIndex) override {
    stats_.allocated_bytes[0].reset_peak();
    stats_.allocation[0].reset_peak();
  }

  cudaError_t memcpyAsync(void* to, int, const void* from, int, size_t size, cudaStream_t stream,
                          bool) override {
    return cudaMemcpyAsync(to, from, size, cudaMemcpyDeviceToDevice, stream);
  }

  void* raw_alloc_with_stream(size_t size, cudaStream_t) override { return raw_alloc(size); }
  std::string name() override { return "native"; }
  bool initialized() override { return true; }
  bool isEnabled() const override { return false; }
  double getMemoryFraction(DeviceIndex) override { return 1; }

  // With no pool, these have nothing to do.
  void init(int) override {}
  void enable(bool) override {}
  void emptyCache(MempoolId_t) override {}
  void setMemoryFraction(double, DeviceIndex) override {}
  void cacheInfo(DeviceIndex, size_t*) override {}
  void recordStream(const DataPtr&, CUDAStream) override {}
  void attachOutOfMemoryObserver(CUDACachingAllocator::OutOfMemoryObserver) override {}
  void attachOomRejectionObserver(CUDACachingAllocator::OomRejectionObserver) override {}
  void attachAllocatorTraceTracker(CUDACachingAllocator::AllocatorTraceTracker) override {}

#define LACKS(Result, method, ...) \
  Result method(__VA_ARGS__) override { simulated::unsupported("the allocator's " #method); }
  LACKS(std::vector<CUDACachingAllocator::StreamSegmentSize>, getExpandableSegmentSizes,
        DeviceIndex)
  LACKS(void*, getBaseAllocation, void*, size_t*)
  LACKS(CUDACachingAllocator::SnapshotInfo, snapshot, MempoolId_t, bool)
  LACKS(void, beginAllocateToPool, DeviceIndex, MempoolId_t, std::function<bool(cudaStream_t)>)
  LACKS(void, endAllocateToPool, DeviceIndex, MempoolId_t)
  LACKS(void, releasePool, DeviceIndex, MempoolId_t)
  LACKS(CUDACachingAllocator::ShareableHandle, shareIpcHandle, void*)
  LACKS(std::shared_ptr<void>, getIpcDevPtr, std::string)
  LACKS(void, recordHistory, bool, CUDACachingAllocator::CreateContextFn, size_t,
        CUDACachingAllocator::RecordContext, bool, const std::vector<std::string>&)
  LACKS(void, enablePeerAccess, DeviceIndex, DeviceIndex)
  LACKS(std::shared_ptr<CUDACachingAllocator::AllocatorState>, getCheckpointState, DeviceIndex,
        MempoolId_t)
  LACKS(CUDACachingAllocator::CheckpointDelta, setCheckpointPoolState, DeviceIndex,
        std::shared_ptr<CUDACachingAllocator::AllocatorState>)

 private:
  std::mutex mutex_;
  std::unordered_map<void*, size_t> sizes_;
  Stats stats_;
};

const AllocatorRegisterer<kCUDA> allocator_registration(&TensorAllocator::only());
C10_REGISTER_GUARD_IMPL(CUDA, impl::CUDAGuardImpl)

}  // namespace

std::atomic<CUDACachingAllocator::CUDAAllocator*> CUDACachingAllocator::allocator =
    &TensorAllocator::only();

void c10_cuda_check_implementation(int32_t status, const char* file, const char* function,
                                   uint32_t line, bool) {
  const char* found = sim::sim_take_error();
  if (!status && !found) return;
  (void)cudaGetLastError();
  std::string message = found ? found : cudaGetErrorString(cudaError_t(status));
  throw AcceleratorError({function, file, line}, status, "CUDA error: " + message);
}

DeviceIndex device_count() noexcept { return 1; }
DeviceIndex device_count_ensure_non_zero() { return 1; }
DeviceIndex current_device() { return 0; }
bool hasPrimaryContext(DeviceIndex) { return true; }
void warn_or_error_on_sync() {}
void SetTargetDevice() {}
void device_synchronize() { C10_CUDA_CHECK(cudaDeviceSynchronize()); }
void set_device(DeviceIndex device, bool) { C10_CUDA_CHECK(status_of(device)); }
cudaError_t GetDeviceCount(int* count) { return *count = 1, cudaSuccess; }
cudaError_t GetDevice(DeviceIndex* device) { return *device = 0, cudaSuccess; }
cudaError_t SetDevice(DeviceIndex device, bool) { return status_of(device); }
cudaError_t MaybeSetDevice(DeviceIndex device) { return status_of(device); }
DeviceIndex ExchangeDevice(DeviceIndex device) { return set_device(device), 0; }
DeviceIndex MaybeExchangeDevice(DeviceIndex device) { return ExchangeDevice(device); }

std::string get_cuda_error_help(cudaError_t) noexcept { return ""; }
const char* get_cuda_check_suffix() noexcept { return ""; }

cudaStream_t CUDAStream::stream() const { return reinterpret_cast<cudaStream_t>(id()); }
void CUDAStream::synchronize() const { C10_CUDA_CHECK(cudaStreamSynchronize(stream())); }

bool CUDAStream::query() const {
  cudaError_t status = cudaStreamQuery(stream());
  if (status != cudaErrorNotReady) C10_CUDA_CHECK(status);
  return status == cudaSuccess;
}

CUDAStream getStreamFromPool(int priority, DeviceIndex device) {
  cudaStream_t handle;
  C10_CUDA_CHECK(cudaStreamCreateWithPriority(&handle, cudaStreamNonBlocking, priority));
  return getStreamFromExternal(handle, device);
}

CUDAStream getStreamFromPool(bool is_urgent, DeviceIndex device) {
  return getStreamFromPool(-int(is_urgent), device);
}

CUDAStream getStreamFromExternal(cudaStream_t handle, DeviceIndex) {
  return stream_of(reinterpret_cast<StreamId>(handle));
}

CUDAStream getDefaultCUDAStream(DeviceIndex) { return stream_of(0); }
CUDAStream getCurrentCUDAStream(DeviceIndex) { return stream_of(current_id); }
void setCurrentCUDAStream(CUDAStream stream) { current_id = stream.id(); }

std::ostream& operator<<(std::ostream& out, const CUDAStream& stream) {
  return out << stream.unwrap();
}

}  // namespace c10::cuda

namespace at::cuda {

// The runtime is asked each time, so that it knows which runs depend on the answer.
cudaDeviceProp* getDeviceProperties(c10::DeviceIndex) {
  static cudaDeviceProp properties;
  C10_CUDA_CHECK(cudaGetDeviceProperties(&properties, 0));
  return &properties;
}

cudaDeviceProp* getCurrentDeviceProperties() { return getDeviceProperties(0); }
int warp_size() { return getCurrentDeviceProperties()->warpSize; }
c10::Allocator* getCUDADeviceAllocator() { return simulated::device_allocator(); }

}  // namespace at::cuda

namespace simulated {

c10::Allocator* device_allocator() { return c10::cuda::CUDACachingAllocator::get(); }
void* current_stream() { return c10::cuda::getCurrentCUDAStream().stream(); }
void check(int status) { C10_CUDA_CHECK(cudaError_t(status)); }
void synchronize() { c10::cuda::device_synchronize(); }

}  // namespace simulated

// PyTorch's stable interface for C.
extern "C" int32_t aoti_torch_get_current_cuda_stream(int32_t, void** stream) {
  return *stream = simulated::current_stream(), 0;
}

// For `torch.cuda.get_device_properties`, as JSON.
extern "C" const char* simulated_properties() {
  static std::string text;
  const cudaDeviceProp& it = *at::cuda::getCurrentDeviceProperties();
#ifdef USE_ROCM
  const char* architecture = it.gcnArchName;
#else
  const char* architecture = it.name;
#endif
  text = c10::str("{\"name\":\"", it.name, "\",\"gcnArchName\":\"", architecture,
                  "\",\"major\":", it.major, ",\"minor\":", it.minor,
                  ",\"total_memory\":", it.totalGlobalMem, ",\"warp_size\":", it.warpSize,
                  ",\"multi_processor_count\":", it.multiProcessorCount,
                  ",\"L2_cache_size\":", it.l2CacheSize,
                  ",\"max_threads_per_multi_processor\":", it.maxThreadsPerMultiProcessor,
                  ",\"max_threads_per_block\":", it.maxThreadsPerBlock,
                  ",\"regs_per_multiprocessor\":", it.regsPerMultiprocessor,
                  ",\"shared_memory_per_block\":", it.sharedMemPerBlock,
                  ",\"shared_memory_per_block_optin\":", it.sharedMemPerBlockOptin,
                  ",\"shared_memory_per_multiprocessor\":", it.sharedMemPerMultiprocessor,
                  ",\"clock_rate\":", it.clockRate, ",\"memory_clock_rate\":", it.memoryClockRate,
                  ",\"memory_bus_width\":", it.memoryBusWidth, ",\"uuid\":\"simulated\"",
                  ",\"is_integrated\":0,\"is_multi_gpu_board\":0}");
  return text.c_str();
}
