// The checks around every element-wise call.
#include "ascend_model/library.h"
#include "runs.h"

namespace ascend_model {
namespace {

struct Input {
  int64_t address;
  int bits;
};

// Makes each element of the result unset if one of its inputs is.
void passOnUnset(LocalMemory& local, const Call& call, const std::vector<Input>& inputs,
                 int64_t address, int bits, int64_t count, bool bitwise) {
  std::vector<uint8_t> unset((count * bits + 7) / 8);
  std::optional<Origin> origin;
  for (const Input& input : inputs) {
    const int64_t bytes = (count * input.bits + 7) / 8;
    const uint8_t* states = local.unsetBits(input.address, bytes);
    for (int64_t byte = 0; byte < bytes; ++byte) {
      const uint8_t state = states[byte];
      if (!state) continue;
      if (!origin) origin = local.derivedOrigin(call, input.address + byte);
      if (bitwise) {
        unset[byte] |= state;
      } else {
        memset(&unset[byte * 8 / input.bits * bits / 8], 0xff, (bits + 7) / 8);
      }
    }
  }
  memcpy(local.unsetBits(address, unset.size()), unset.data(), unset.size());
  local.setOrigin(address, unset.size(), *origin);
}

int64_t extentBytes(const Operand& operand, int64_t count) { return count * operand.bits / 8; }

}  // namespace

void map(const Call& call, const Operand& dst, std::initializer_list<Operand> sources,
         const Extent& extent, int flags, Loop loop, const void* context) {
  Core& core = currentCore(call);
  std::vector<Operand> operands(sources);
  operands.push_back(dst);
  const Runs runs(call, extent, operands);
  if (!(flags & kReadsDst)) operands.pop_back();
  const Step step = core.ordering.issue(call, PIPE_V);
  for (const Operand& source : operands) {
    runs.requireSomeSet(core, step, source);
    runs.requireSameOrApart(call, dst, source);
    if (flags & kKeepApart && source.view.address == dst.view.address && extent.count) {
      fail(call, "overlap", "cannot work in place; give it a destination apart from its sources");
    }
  }
  std::vector<Input> unsetInputs;
  for (const Run& run : runs) {
    const void* data[3] = {};
    unsetInputs.clear();
    for (size_t i = 0; i < operands.size(); ++i) {
      const int64_t address = runs.read(core, step, operands[i], run);
      data[i] = core.local.data(address);
      if (!core.local.isSet(address, Runs::bytes(operands[i], run))) {
        unsetInputs.push_back({address, operands[i].bits});
      }
    }
    const int64_t address = runs.write(core, step, dst, run);
    loop(context, core.local.data(address), data, run.first, run.count);
    if (unsetInputs.empty()) {
      core.local.markSet(address, Runs::bytes(dst, run));
    } else {
      passOnUnset(core.local, call, unsetInputs, address, dst.bits, run.count, flags & kBitwise);
    }
  }
}

void useWorkspace(const Call& call, const Local* tmp, std::initializer_list<Operand> operands,
                  int64_t count) {
  Core& core = currentCore(call);
  if (!tmp) {
    if (core.usedBytes[kUb] + kRepeatBytes <= kUbBytes) return;
    fail(call, "ub-overflow",
         "works in the unallocated part of the Unified Buffer, and none is "
         "left; use smaller tiles");
  }
  requireAligned(call, *tmp);
  const int64_t bytes = std::max<int64_t>(tmp->end - tmp->address, 1);
  for (const Operand& operand : operands) {
    if (overlap(tmp->address, bytes, operand.view.address, extentBytes(operand, count))) {
      fail(call, "overlap", "is given a tmp tensor that overlaps an operand");
    }
  }
  core.local.markUnset(core.write(core.ordering.issue(call, PIPE_V), *tmp, 0, bytes), bytes);
}

}  // namespace ascend_model
