// ReduceSum, ReduceMax and ReduceMin.
#include "ascend_model/reduce.h"

#include "numbers.h"
#include "runs.h"

namespace ascend_model {
namespace {

// Where the call left an element out, `active` is false and the value is 0.
template <typename T>
struct Elements {
  std::vector<T> values;
  std::vector<bool> active;
};

template <typename T>
Elements<T> gather(Core& core, const Step& step, const Runs& runs, const Operand& src) {
  Elements<T> elements;
  for (const Run& run : runs) {
    const int64_t address = runs.read(core, step, src, run);
    core.local.requireSet(step.call, address, Runs::bytes(src, run));
    elements.values.resize(roundUp(run.first + run.count, runs.perRepeat()));
    elements.active.resize(elements.values.size());
    memcpy(&elements.values[run.first], core.local.data(address), Runs::bytes(src, run));
    std::fill_n(elements.active.begin() + run.first, run.count, true);
  }
  return elements;
}

// Pairwise within a repeat, then the repeats in order.
template <typename T>
T sum(std::vector<T>& values, int64_t perRepeat) {
  T total = 0;
  for (T* repeat = values.data(); repeat < values.data() + values.size(); repeat += perRepeat) {
    for (int64_t count = perRepeat / 2; count > 0; count /= 2) {
      for (int64_t i = 0; i < count; ++i) repeat[i] = repeat[2 * i] + repeat[2 * i + 1];
    }
    total += repeat[0];
  }
  return total;
}

template <typename T>
int64_t indexOfExtreme(const Elements<T>& elements, Reduction kind) {
  int64_t best = -1;
  for (int64_t i = 0; i < std::ssize(elements.values); ++i) {
    if (!elements.active[i]) continue;
    const T value = elements.values[i];
    if (value != value) return i;
    if (best < 0) best = i;
    if (kind == Reduction::kMax ? value > elements.values[best] : value < elements.values[best])
      best = i;
  }
  return best;
}

int64_t workspaceBytes(Reduction kind, const Extent& extent, int64_t repeats, int size,
                       bool withIndex) {
  if (kind == Reduction::kSum) return extent.isLong ? roundUp(repeats * size, kBlockBytes) : 0;
  const int64_t firstRound = roundUp(2 * repeats * size, kBlockBytes);
  return firstRound + (withIndex && repeats > 1 ? kBlockBytes : 0);
}

template <typename T>
void reduceAs(const Call& call, Reduction kind, const Local& dst, const Operand& src,
              const Local& tmp, const Extent& extent, bool withIndex) {
  Core& core = currentCore(call);
  const Runs runs(call, extent, {src});
  requireAligned(call, dst, withIndex ? 2 * sizeof(T) : sizeof(T));
  requireAligned(call, tmp);
  const Step step = core.ordering.issue(call, PIPE_V);
  Elements<T> elements = gather<T>(core, step, runs, src);
  if (elements.values.empty()) return;
  const int64_t repeats = elements.values.size() / runs.perRepeat();
  if (const int64_t bytes = workspaceBytes(kind, extent, repeats, sizeof(T), withIndex)) {
    core.local.markUnset(core.write(step, tmp, 0, bytes), bytes);
  }
  T result[2];
  if (kind == Reduction::kSum) {
    core.lastSum = result[0] = sum(elements.values, runs.perRepeat());
  } else {
    const int64_t index = indexOfExtreme(elements, kind);
    result[0] = elements.values[index];
    memcpy(&result[1], &index, sizeof(T));
  }
  const int64_t bytes = (withIndex ? 2 : 1) * sizeof(T);
  const int64_t address = core.write(step, dst, 0, bytes);
  memcpy(core.local.data(address), result, bytes);
  core.local.markSet(address, bytes);
}

}  // namespace

void reduce(const Call& call, Reduction kind, const Local& dst, const Operand& src,
            const Local& tmp, const Extent& extent, bool withIndex) {
  (src.bits == 16 ? reduceAs<half> : reduceAs<float>)(call, kind, dst, src, tmp, extent, withIndex);
}

float lastSum(const Call& call) {
  const std::optional<float> value = currentCore(call).lastSum;
  if (!value) fail(call, "unset-data", "comes before any ReduceSum");
  return *value;
}

}  // namespace ascend_model
