// The checks on every access that a core makes.
#include "core.h"

namespace ascend_model {
namespace {

// A block's older accesses to global memory are forgotten past this, to bound the model's memory.
constexpr size_t kMostGlobalSteps = 1 << 14;

}  // namespace

thread_local Core* runningCore = nullptr;

Core::Core(Launch& launch, LocalMemory& local, int64_t block, bool isCube, int subBlock)
    : launch(launch),
      local(local),
      block(block),
      isCube(isCube),
      subBlock(subBlock),
      id{CoreId::kBlock, int32_t(block)} {
  if (launch.mix && launch.mix->isMixed) {
    id.kind = isCube ? CoreId::kCube : CoreId::kVector;
    if (!isCube) id.index = block * launch.mix->vectors + subBlock;
  }
  local.markUnset(0, launch.mix ? kLocalBytes : kUbBytes);
}

bool inKernel() { return runningCore; }

std::string describeRunningCore() {
  const CoreId id = runningCore->id;
  return id.name() + (id.kind == CoreId::kBlock ? format(" of %ld", block_num) : "");
}

Core& currentCore(const Call& call) {
  if (!runningCore)
    fail(call, "outside-kernel", "is device code; launch the kernel with <<<...>>>");
  return *runningCore;
}

Core& coreOfKind(const Call& call, bool isCube) {
  Core& core = currentCore(call);
  if (core.isCube == isCube) return core;
  const CoreMix mix = core.launch.mix.value_or(CoreMix{});
  const char* kind = isCube ? "cube" : "vector";
  if (mix.cubes && mix.vectors) {
    fail(call, "wrong-core", "needs a %s core; put it under `if ASCEND_IS_%s`", kind,
         isCube ? "AIC" : "AIV");
  }
  fail(call, "wrong-core",
       "needs a %s core, and this kernel has none; mark it __%s__ or __mix__(1, 2)", kind, kind);
}

void requireMemory(const Call& call, const Local& tensor, Memory memory, const char* role) {
  if (tensor.limit == 0) fail(call, "out-of-bounds", "is given a LocalTensor that has no buffer");
  if (memoryAt(tensor.begin) == memory) return;
  fail(call, "wrong-position", "needs %s in %s, and is given a tensor in %s", role,
       kMemories[memory].name, kMemories[memoryAt(tensor.begin)].name);
}

void requireAligned(const Call& call, const Local& tensor, int64_t alignment) {
  if (tensor.address % alignment == 0) return;
  fail(call, "misaligned", "is given a tensor that starts %ld bytes past a %ld-byte boundary of %s",
       tensor.address % alignment, alignment, kMemories[memoryAt(tensor.begin)].name);
}

int64_t Core::locate(const Call& call, const Local& tensor, int64_t offset, int64_t bytes) {
  if (tensor.limit == 0) fail(call, "out-of-bounds", "is given a LocalTensor that has no buffer");
  if (isCube && tensor.begin < kUbBytes) coreOfKind(call, false);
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
  launch.accesses.read(accessor(step), tensor.address + offset, bytes);
  return allocation;
}

Allocation* Core::write(const Step& step, const Global& tensor, int64_t offset,
                        const uint8_t* values, int64_t bytes) {
  Allocation* allocation = locate(step.call, tensor, offset, bytes);
  const int64_t address = addressOf(tensor.address + offset);
  if (values) ordering.write(globalHistory, step, address, address + bytes);
  if (launch.usesSystemWorkspace &&
      overlap(address, bytes, addressOf(launch.systemWorkspace), kSystemWorkspaceBytes)) {
    fail(step.call, "missing-workspace",
         "writes in the system workspace; the kernel's own part starts at GetUserWorkspace");
  }
  launch.accesses.write(accessor(step), tensor.address + offset, values, bytes);
  if (allocation) {
    allocation->writers.assign(address, address + bytes, launch.writer);
    allocation->pending = {launch.stream, launch.call, true};
  }
  return allocation;
}

void* exposeLocal(const Call& call, const Local& tensor) {
  Core& core = currentCore(call);
  const int64_t address = core.locate(call, tensor, 0, 0);
  core.local.markSet(address, tensor.limit - address);  // Writes through the pointer go unseen.
  return core.local.data(address);
}

void readScalar(const Call& call, const Local& element, void* value, int bytes) {
  Core& core = currentCore(call);
  requireMemory(call, element, kUb, "its tensor");
  const int64_t address = core.read(core.ordering.issue(call, PIPE_S), element, 0, bytes);
  core.local.requireSet(call, address, bytes);
  memcpy(value, core.local.data(address), bytes);
}

void writeScalar(const Call& call, const Local& element, const void* value, int bytes) {
  Core& core = currentCore(call);
  requireMemory(call, element, kUb, "its tensor");
  const int64_t address = core.write(core.ordering.issue(call, PIPE_S), element, 0, bytes);
  core.local.markSet(address, bytes);
  memcpy(core.local.data(address), value, bytes);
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
  const Step step = core.ordering.issue(call, PIPE_S);
  core.write(step, element, 0, static_cast<const uint8_t*>(value), bytes);
  core.launch.accesses.writeThroughCache(core.accessor(step), element.address);
  memcpy(element.address, value, bytes);
}

}  // namespace ascend_model
