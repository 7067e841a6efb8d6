// Gives each of PyTorch's own operators a kernel for the `cuda` device. An extension's operators
// get none: one that has only a kernel for the CPU must fail here as it does on a GPU.
#include <ATen/EmptyTensor.h>
#include <torch/library.h>

#include <set>

#include "cpu_call.h"
#include "device.h"

namespace simulated {
namespace {

using at::Tensor;
using c10::DispatchKey;
using sim::TensorUse;
template <typename T>
using Maybe = std::optional<T>;

void check_place(Maybe<c10::Device> device, Maybe<bool> is_pinned) {
  TORCH_CHECK(!device || device->index() <= 0, "CUDA error: invalid device ordinal");
  TORCH_CHECK(!is_pinned.value_or(false), "Only dense CPU tensors can be pinned");
}

Tensor empty(c10::IntArrayRef sizes, Maybe<c10::ScalarType> type, Maybe<c10::Layout>,
             Maybe<c10::Device> device, Maybe<bool> is_pinned, Maybe<c10::MemoryFormat> format) {
  check_place(device, is_pinned);
  return at::detail::empty_generic(sizes, device_allocator(),
                                   c10::DispatchKeySet(DispatchKey::CUDA),
                                   c10::dtype_or_default(type), format);
}

Tensor empty_strided(c10::IntArrayRef sizes, c10::IntArrayRef strides, Maybe<c10::ScalarType> type,
                     Maybe<c10::Layout>, Maybe<c10::Device> device, Maybe<bool> is_pinned) {
  check_place(device, is_pinned);
  return empty_on_device(sizes, strides, c10::dtype_or_default(type));
}

// For an operator that changes no element, the CPU's kernel takes any tensor.
void call_directly(const c10::OperatorHandle& op, c10::Stack* stack) {
  op.redispatchBoxed(c10::DispatchKeySet(DispatchKey::CPU), stack);
}

// The CPU's kernel moves the bytes that a growing tensor keeps.
void resize(const c10::OperatorHandle& op, c10::Stack* stack) {
  const c10::Storage storage = (stack->end() - 3)->toTensor().storage();
  const int64_t size = storage.nbytes(), stride = 1;
  TensorUse kept{TensorUse::Picks, static_cast<const char*>(storage.data()), 1, 1, &size, &stride,
                 nullptr};
  check(sim::sim_begin_operator(&kept, size > 0));
  call_directly(op, stack);
  if (!size || storage.data() == kept.start) return;
  kept.mode = TensorUse::Overwrites, kept.start = static_cast<const char*>(storage.data());
  check(sim::sim_end_operator("a resize", &kept, 1, current_stream(), false));
}

void copy(const c10::OperatorHandle& op, c10::Stack* stack) {
  const Tensor to = (stack->end() - 3)->toTensor(), from = (stack->end() - 2)->toTensor();
  if (from._is_zerotensor()) return torch::jit::drop(stack, 2), void(to.zero_());
  const bool is_plain = to.is_cuda() && from.is_cuda() && to.dtype() == from.dtype() &&
                        to.sizes() == from.sizes() && to.strides() == from.strides() &&
                        to.is_non_overlapping_and_dense() && !to.is_alias_of(from) &&
                        to.is_conj() == from.is_conj() && to.is_neg() == from.is_neg();
  if (!is_plain) return call_on_cpu(op, stack);
  torch::jit::drop(stack, 2);
  if (to.numel())
    check(sim::sim_copy_tensor(to.mutable_data_ptr(), from.const_data_ptr(), to.nbytes(),
                               current_stream()));
}

void ignore(const c10::OperatorHandle& op, c10::Stack* stack) {
  torch::jit::drop(stack, op.schema().arguments().size());
}

void answer_no(const c10::OperatorHandle& op, c10::Stack* stack) {
  ignore(op, stack);
  stack->emplace_back(false);
}

void refuse(const c10::OperatorHandle& op, c10::Stack*) {
  const std::string& name = op.schema().name();
  unsupported(name.find("cudnn") != name.npos    ? "cuDNN (" + name + ")"
              : name.find("miopen") != name.npos ? "MIOpen (" + name + ")"
                                                 : name + ", which PyTorch has only for GPUs");
}

void refuse_layout(const c10::OperatorHandle&, c10::Stack*) {
  unsupported("sparse, quantized and nested tensors on the GPU");
}

template <c10::KernelFunction::BoxedKernelFunction* function>
torch::CppFunction boxed() {
  return torch::CppFunction::makeFromBoxedFunction<function>();
}

// None if what PyTorch has for all devices will do, or if recurrent.cpp has it.
Maybe<torch::CppFunction> kernel_for(const c10::OperatorHandle& op) {
  // Their kernels for all devices choose among code that the CPU build lacks.
  static const std::set<std::string> chooses_by_device = {"aten::convolution", "aten::_convolution",
                                                          "aten::convolution_backward"};
  const std::string& name = op.schema().name();
  const bool is_main = op.schema().overload_name().empty();
  const auto& returns = op.schema().returns();
  if (name == "aten::copy_" && is_main) return boxed<copy>();
  if (name == "aten::record_stream") return boxed<ignore>();
  if (name.starts_with("aten::_use_"))
    return boxed<answer_no>();  // Whether to use cuDNN or MIOpen.
  if (name == "aten::_thnn_fused_lstm_cell" || name == "aten::_thnn_fused_gru_cell") return {};
  if (chooses_by_device.contains(name) && is_main) return boxed<call_on_cpu>();
  if (!op.hasKernelForDispatchKey(DispatchKey::CPU)) {
    if (op.hasComputedKernelForDispatchKey(DispatchKey::CUDA)) return {};
    return boxed<refuse>();
  }
  if (name == "aten::empty") return torch::CppFunction(TORCH_FN(empty));
  if (name == "aten::empty_strided") return torch::CppFunction(TORCH_FN(empty_strided));
  if (name == "aten::resize_") return boxed<resize>();
  const bool is_view =
      !returns.empty() && returns[0].alias_info() && !returns[0].alias_info()->isWrite();
  if (is_view || name == "aten::set_" || name == "aten::is_set_to") return boxed<call_directly>();
  return boxed<call_on_cpu>();
}

[[maybe_unused]] const bool is_registered = [] {
  auto library = [](const char* space, DispatchKey key) {
    return new torch::Library(torch::Library::IMPL, space, key, __FILE__, __LINE__);
  };
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  torch::Library* kernels = library("aten", DispatchKey::CUDA);
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    Maybe<c10::OperatorHandle> op =
        name.name.starts_with("aten::") ? dispatcher.findSchema(name) : std::nullopt;
    if (Maybe<torch::CppFunction> kernel = op ? kernel_for(*op) : std::nullopt)
      kernels->impl(toString(name).c_str(), std::move(*kernel));
  }
  for (DispatchKey key : {DispatchKey::SparseCUDA, DispatchKey::SparseCsrCUDA,
                          DispatchKey::QuantizedCUDA, DispatchKey::NestedTensorCUDA})
    library("_", key)->fallback(boxed<refuse_layout>());
  return true;
}();

}  // namespace
}  // namespace simulated
