// Running the blocks of a launch, and the checks on every access that a block makes.
#include "core.h"

#include <cstdio>
#include <memory>

thread_local int64_t block_idx = 0;
thread_local int64_t block_num = 0;

namespace ascend_model {
namespace {

constexpr int64_t kMostBlocks = 65535;
// A block's older accesses to global memory are forgotten past this, to bound the model's memory.
constexpr size_t kMostGlobalSteps = 1 << 14;

thread_local Core* running = nullptr;

struct Running {
  explicit Running(Core& core) { running = &core; }
  ~Running() { running = nullptr; }
};

uint16_t writerNumber(const char* kernel) {
  static std::map<std::string, uint16_t> numbers;
  return numbers.emplace(kernel, kFirstKernel + numbers.size()).first->second;
}

std::string bufferLayout(const Core& core) {
  static const char* const positions[] = {"GM", "VECIN", "VECOUT", "VECCALC"};
  std::string json;
  for (const Buffer& buffer : core.buffers) {
    const auto position =
        buffer.queue < 0 ? AscendC::TPosition::VECCALC : core.queues[buffer.queue].position;
    json += format(R"(%s["%s", %ld, %ld, %d])", json.empty() ? "" : ", ", positions[int(position)],
                   buffer.address, buffer.bytes, buffer.made.site.line);
  }
  return "[" + json + "]";
}

void checkEndOfBlock(const Core& core) {
  if (core.flags.empty()) return;
  fail(core.flags.begin()->second.set, "flag-misuse",
       "has no WaitFlag, so the flag is still set when the next kernel starts");
}

}  // namespace

bool inKernel() { return running; }

Core& currentCore(const Call& call) {
  if (!running) fail(call, "outside-kernel", "is device code; launch the kernel with <<<...>>>");
  return *running;
}

void runKernel(const Call& call, const LaunchConfig& config, void (*body)(void*), void* context) {
  const std::lock_guard lock(globalMemory().mutex);
  if (running) fail(call, "launch", "is launched from device code");
  if (config.blocks < 1 || config.blocks > kMostBlocks) {
    fail(call, "launch", "is launched with %ld blocks; the count must be 1 to %ld", config.blocks,
         kMostBlocks);
  }
  if (config.dynamicBytes < 0 || config.dynamicBytes > kUbBytes) {
    fail(call, "ub-overflow", "asks for %ld dynamic bytes; the Unified Buffer has %ld",
         config.dynamicBytes, kUbBytes);
  }
  requireStream(call, config.stream);
  traceEvent(format(R"({"event": "launch", "kernel": %s, "blocks": %ld})",
                    quoted(call.name).c_str(), config.blocks));
  static const auto ub = std::make_unique<UnifiedBuffer>();
  Launch launch{call, config.stream, writerNumber(call.name), {}};
  std::string layout;
  block_num = config.blocks;
  for (block_idx = 0; block_idx < config.blocks; ++block_idx) {
    Core core(launch, *ub);
    const Running scope(core);
    ub->markUnset(0, kUbBytes);
    body(context);
    checkEndOfBlock(core);
    if (block_idx == 0) layout = bufferLayout(core);
  }
  globalMemory().checkMargins(call);
  fflush(stdout);
  traceEvent(format(R"({"event": "done", "buffers": %s, "writes": %s})", layout.c_str(),
                    launch.accesses.writtenRanges().c_str()));
}

void requireAligned(const Call& call, const Local& tensor, int64_t alignment) {
  if (tensor.address % alignment == 0) return;
  fail(call, "misaligned",
       "is given a tensor that starts %ld bytes past a %ld-byte boundary of the "
       "Unified Buffer",
       tensor.address % alignment, alignment);
}

int64_t Core::locate(const Call& call, const Local& tensor, int64_t offset, int64_t bytes) {
  if (tensor.limit == 0) fail(call, "out-of-bounds", "is given a LocalTensor that has no buffer");
  const int64_t address = tensor.address + offset;
  if (address < tensor.begin || address + bytes > tensor.limit) {
    fail(call, "out-of-bounds", "touches bytes %ld to %ld of a local buffer of %ld bytes",
         address - tensor.begin, address - tensor.begin + bytes - 1, tensor.limit - tensor.begin);
  }
  if (tensor.slot >= 0 && tensor.slot < std::ssize(buffers) &&
      buffers[tensor.slot].state == Buffer::kFree) {
    fail(call, "queue-misuse", "uses a tensor after %s",
         describe(buffers[tensor.slot].lastCall, call).c_str());
  }
  return address;
}

int64_t Core::read(const Step& step, const Local& tensor, int64_t offset, int64_t bytes) {
  const int64_t address = locate(step.call, tensor, offset, bytes);
  ordering.read(localHistory, step, address, address + bytes);
  return address;
}

int64_t Core::write(const Step& step, const Local& tensor, int64_t offset, int64_t bytes) {
  const int64_t address = locate(step.call, tensor, offset, bytes);
  ordering.write(localHistory, step, address, address + bytes);
  return address;
}

Allocation* Core::locate(const Call& call, const Global& tensor, int64_t offset, int64_t bytes) {
  if (!tensor.base) {
    fail(call, "out-of-bounds",
         "is given a GlobalTensor with no memory; call SetGlobalBuffer first");
  }
  Allocation* allocation = globalMemory().require(call, tensor.address + offset, bytes);
  const int64_t start = tensor.address + offset - tensor.base;
  if (tensor.bytes >= 0 && (start < 0 || start + bytes > tensor.bytes)) {
    fail(call, "out-of-bounds",
         "touches bytes %ld to %ld of a GlobalTensor that SetGlobalBuffer "
         "gave %ld bytes",
         start, start + bytes - 1, tensor.bytes);
  }
  if (!allocation) return nullptr;
  if (!allocation->pending || allocation->pending->stream != launch.stream) {
    allocation->pending = {launch.stream, launch.call, false};
  }
  if (globalHistory.writes.size() + globalHistory.reads[PIPE_MTE2].size() > kMostGlobalSteps) {
    globalHistory = {};
  }
  return allocation;
}

Allocation* Core::read(const Step& step, const Global& tensor, int64_t offset, int64_t bytes) {
  Allocation* allocation = locate(step.call, tensor, offset, bytes);
  const int64_t address = addressOf(tensor.address + offset);
  ordering.read(globalHistory, step, address, address + bytes);
  launch.accesses.read(step.call, tensor.address + offset, bytes);
  return allocation;
}

Allocation* Core::write(const Step& step, const Global& tensor, int64_t offset,
                        const uint8_t* values, int64_t bytes) {
  Allocation* allocation = locate(step.call, tensor, offset, bytes);
  const int64_t address = addressOf(tensor.address + offset);
  if (values) ordering.write(globalHistory, step, address, address + bytes);
  launch.accesses.write(step.call, tensor.address + offset, values, bytes);
  if (allocation) {
    allocation->writers.assign(address, address + bytes, launch.writer);
    allocation->pending = {launch.stream, launch.call, true};
  }
  return allocation;
}

void* exposeLocal(const Call& call, const Local& tensor) {
  Core& core = currentCore(call);
  const int64_t address = core.locate(call, tensor, 0, 0);
  core.ub.markSet(address, tensor.limit - address);  // Writes through the pointer go unseen.
  return core.ub.data(address);
}

void readScalar(const Call& call, const Local& element, void* value, int bytes) {
  Core& core = currentCore(call);
  const int64_t address = core.read(core.ordering.issue(call, PIPE_S), element, 0, bytes);
  core.ub.requireSet(call, address, bytes);
  memcpy(value, core.ub.data(address), bytes);
}

void writeScalar(const Call& call, const Local& element, const void* value, int bytes) {
  Core& core = currentCore(call);
  const int64_t address = core.write(core.ordering.issue(call, PIPE_S), element, 0, bytes);
  core.ub.markSet(address, bytes);
  memcpy(core.ub.data(address), value, bytes);
}

void readScalar(const Call& call, const Global& element, void* value, int bytes) {
  Core& core = currentCore(call);
  if (const Allocation* allocation =
          core.read(core.ordering.issue(call, PIPE_S), element, 0, bytes)) {
    forEachUnwritten(*allocation, element.address, bytes, bytes, [&](int64_t, int64_t) {
      fail(call, "unset-data", "reads global memory that nothing has written");
    });
  }
  memcpy(value, element.address, bytes);
}

void writeScalar(const Call& call, const Global& element, const void* value, int bytes) {
  Core& core = currentCore(call);
  core.write(core.ordering.issue(call, PIPE_S), element, 0, static_cast<const uint8_t*>(value),
             bytes);
  core.launch.accesses.writeThroughCache(call, element.address);
  memcpy(element.address, value, bytes);
}

}  // namespace ascend_model
