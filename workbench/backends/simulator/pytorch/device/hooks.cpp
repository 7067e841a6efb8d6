#include "hooks.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>
#include <ATen/cuda/CUDAGeneratorImpl.h>
#include <ATen/detail/CUDAHooksInterface.h>

#include <cstring>
#include <map>

#include "device.h"

// A generator is a seed and an offset, as PyTorch's is, so that kernels can draw from it.
namespace at {

c10::intrusive_ptr<CUDAGeneratorState> CUDAGeneratorState::clone() {
  return c10::make_intrusive<CUDAGeneratorState>(seed_, philox_offset_per_thread_);
}

CUDAGeneratorImpl::CUDAGeneratorImpl(DeviceIndex device)
    : CUDAGeneratorImpl(device, c10::make_intrusive<CUDAGeneratorState>()) {}

CUDAGeneratorImpl::CUDAGeneratorImpl(DeviceIndex device,
                                     c10::intrusive_ptr<CUDAGeneratorState> state)
    : GeneratorImpl(Device(kCUDA, device), DispatchKeySet(DispatchKey::CUDA)),
      state_(std::move(state)) {}

CUDAGeneratorImpl* CUDAGeneratorImpl::clone_impl() const {
  return new CUDAGeneratorImpl(device().index(), state_->clone());
}

DeviceType CUDAGeneratorImpl::device_type() { return kCUDA; }
uint64_t CUDAGeneratorImpl::current_seed() const { return state_->seed_; }
uint64_t CUDAGeneratorImpl::get_offset() const { return state_->philox_offset_per_thread_; }
uint64_t CUDAGeneratorImpl::philox_offset_per_thread() const { return get_offset(); }
void CUDAGeneratorImpl::set_offset(uint64_t offset) { state_->philox_offset_per_thread_ = offset; }
void CUDAGeneratorImpl::set_philox_offset_per_thread(uint64_t offset) { set_offset(offset); }
void CUDAGeneratorImpl::set_current_seed(uint64_t seed) { state_->seed_ = seed, set_offset(0); }

// The next seed follows from the last, so that the original and its port get the same one.
uint64_t CUDAGeneratorImpl::seed() {
  set_current_seed(current_seed() * 6364136223846793005 + 1);
  return current_seed();
}

std::pair<uint64_t, uint64_t> CUDAGeneratorImpl::philox_engine_inputs(uint64_t increment) {
  uint64_t offset = get_offset();
  set_offset(offset + (increment + 3) / 4 * 4);
  return {current_seed(), offset};
}

PhiloxCudaState CUDAGeneratorImpl::philox_cuda_state(uint64_t increment) {
  auto [seed, offset] = philox_engine_inputs(increment);
  return {seed, offset};
}

c10::intrusive_ptr<TensorImpl> CUDAGeneratorImpl::get_state() const {
  const uint64_t words[] = {current_seed(), get_offset()};
  TensorBase state = detail::empty_cpu({int64_t(sizeof words)}, kByte);
  memcpy(state.mutable_data_ptr(), words, sizeof words);
  return state.getIntrusivePtr();
}

void CUDAGeneratorImpl::set_state(const TensorImpl& state) {
  uint64_t words[2];
  detail::check_rng_state(state);
  TORCH_CHECK(state.numel() == sizeof words, "RNG state is wrong size");
  memcpy(words, state.data(), sizeof words);
  set_current_seed(words[0]), set_offset(words[1]);
}

void CUDAGeneratorImpl::graphsafe_set_state(const c10::intrusive_ptr<GeneratorImpl>& other) {
  state_ = dynamic_cast<CUDAGeneratorImpl&>(*other).state_;
}

c10::intrusive_ptr<c10::GeneratorImpl> CUDAGeneratorImpl::graphsafe_get_state() const {
  return c10::make_intrusive<CUDAGeneratorImpl>(device().index(), state_);
}

Generator cuda::detail::createCUDAGenerator(DeviceIndex) {
  return make_generator<CUDAGeneratorImpl>(0);
}

const Generator& cuda::detail::getDefaultCUDAGenerator(DeviceIndex) {
  static const auto* only = new Generator(createCUDAGenerator());
  return *only;
}

namespace {

struct PinnedAllocator final : Allocator {
  DataPtr allocate(size_t size) override {
    void* start = sim::sim_allocate_tensor(size, true);
    TORCH_CHECK_WITH(OutOfMemoryError, start || !size, "out of pinned memory");
    return {start, start, sim::sim_free_tensor, Device(kCPU)};
  }

  void copy_data(void* to, const void* from, size_t size) const override {
    default_copy_data(to, from, size);
  }
};

bool next_generator_is_default = false;

struct SimulatedHooks final : CUDAHooksInterface {
  explicit SimulatedHooks(CUDAHooksArgs) {}

  void init() const override {}
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasCUDA() const override { return true; }
  bool hasPrimaryContext(DeviceIndex) const override { return true; }
  int getNumGPUs() const override { return 1; }
  DeviceIndex deviceCount() const override { return 1; }
  DeviceIndex current_device() const override { return 0; }
  DeviceIndex getCurrentDevice() const override { return 0; }
  Device getDeviceFromPtr(void*) const override { return {kCUDA, 0}; }
  std::string showConfig() const override { return "  - A simulated GPU\n"; }
  double batchnormMinEpsilonCuDNN() const override { return 0; }
  void deviceSynchronize(DeviceIndex) const override { simulated::synchronize(); }
  bool isPinnedPtr(const void* data) const override { return sim::sim_is_pinned(data); }
  Allocator* getCUDADeviceAllocator() const override { return simulated::device_allocator(); }

  Allocator* getPinnedMemoryAllocator() const override {
    static auto* only = new PinnedAllocator;
    return only;
  }

  const Generator& getDefaultGenerator(DeviceIndex) const override {
    return cuda::detail::getDefaultCUDAGenerator();
  }

  Generator getNewGenerator(DeviceIndex) const override {
    return std::exchange(next_generator_is_default, false) ? getDefaultGenerator(0)
                                                           : cuda::detail::createCUDAGenerator();
  }
};

// PyTorch looks its hooks up by this name.
using CUDAHooks = SimulatedHooks;
REGISTER_CUDA_HOOKS(CUDAHooks)

}  // namespace

namespace cuda::detail {

// False only if each stride steps over all that the smaller strides reach.
bool maybeOverlappingIndices(const TensorBase& tensor) {
  std::multimap<int64_t, int64_t> sizes;
  for (int64_t axis = 0; axis < tensor.dim(); axis++)
    if (tensor.size(axis) > 1) sizes.emplace(tensor.stride(axis), tensor.size(axis));
  int64_t reach = 0;
  for (auto [stride, size] : sizes) {
    if (stride <= reach) return true;
    reach += stride * (size - 1);
  }
  return false;
}

}  // namespace cuda::detail

// Python has no other way to wrap the default generator.
extern "C" void simulated_give_default_generator() { next_generator_is_default = true; }

}  // namespace at

at::Generator simulated::cpu_generator_for(const std::optional<at::Generator>& generator) {
  auto* source = at::get_generator_or_default<at::CUDAGeneratorImpl>(
      generator, at::cuda::detail::getDefaultCUDAGenerator());
  std::lock_guard lock(source->mutex_);
  auto [seed, offset] = source->philox_engine_inputs(1);
  // The CPU's generator takes only the low half of its seed.
  uint64_t mixed = (seed * 0x9e3779b97f4a7c15 + offset + 1) * 0xbf58476d1ce4e5b9;
  return at::detail::createCPUGenerator(mixed ^ mixed >> 32);
}
