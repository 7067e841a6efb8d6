// On a GPU, `nn.LSTM` and `nn.GRU` call fused cells that the CPU build lacks. These are made of
// plain operators, so they take the place of the cells' own gradients too.
#include <ATen/core/Tensor.h>
#include <torch/library.h>

namespace simulated {
namespace {

using at::Tensor;
using Bias = const std::optional<Tensor>&;

Tensor biased(const Tensor& gates, Bias bias) {
  return bias && bias->defined() ? gates.add(*bias) : gates;
}

// The last result of each cell is room for its fused gradient, which nothing reads here.
std::tuple<Tensor, Tensor, Tensor> lstm_cell(const Tensor& input, const Tensor& hidden,
                                             const Tensor& cell, Bias of_input, Bias of_hidden) {
  auto gates = biased(input, of_input).add(biased(hidden, of_hidden)).chunk(4, 1);
  Tensor next = gates[1].sigmoid().mul(cell).add(gates[0].sigmoid().mul(gates[2].tanh()));
  return {gates[3].sigmoid().mul(next.tanh()), next, Tensor()};
}

std::tuple<Tensor, Tensor> gru_cell(const Tensor& input, const Tensor& hidden, const Tensor& state,
                                    Bias of_input, Bias of_hidden) {
  auto given = biased(input, of_input).chunk(3, 1), held = biased(hidden, of_hidden).chunk(3, 1);
  Tensor fresh = given[2].add(given[0].add(held[0]).sigmoid().mul(held[2])).tanh();
  return {state.sub(fresh).mul(given[1].add(held[1]).sigmoid()).add(fresh), Tensor()};
}

void add_cells(torch::Library& kernels) {
  kernels.impl("_thnn_fused_lstm_cell", lstm_cell).impl("_thnn_fused_gru_cell", gru_cell);
}

TORCH_LIBRARY_IMPL(aten, CUDA, kernels) { add_cells(kernels); }
TORCH_LIBRARY_IMPL(aten, AutogradCUDA, kernels) { add_cells(kernels); }

}  // namespace
}  // namespace simulated
