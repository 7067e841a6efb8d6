// Running the cores of a launch, and the flags between them.
//
// Blocks run one after another. The cores of a mixed kernel can wait for each other, so each has a
// stack of its own, and runs until it ends or waits for a flag that is not yet set.
#include <ucontext.h>

#include <cstdio>
#include <exception>
#include <list>

#include "ascend_model/cores.h"
#include "core.h"

thread_local int64_t block_idx = 0;
thread_local int64_t block_num = 0;

namespace ascend_model {
namespace {

constexpr int64_t kMostBlocks = 65535;
constexpr size_t kStackBytes = 8 << 20;
constexpr int kCrossCoreFlags = 16, kMostSignals = 15;
constexpr int kSyncAllFlag = kCrossCoreFlags;  // And the one after it.

struct KernelBody {
  void (*function)(void*);
  void* context;
};

// A core's memories are too large to make anew for each block.
class BorrowedMemory {
 public:
  BorrowedMemory() {
    if (idle().empty()) {
      memory_ = new LocalMemory;
    } else {
      memory_ = idle().back();
      idle().pop_back();
    }
  }
  BorrowedMemory(const BorrowedMemory&) = delete;
  ~BorrowedMemory() { idle().push_back(memory_); }
  LocalMemory& operator*() const { return *memory_; }

 private:
  static std::vector<LocalMemory*>& idle() {
    static auto& memories = *new std::vector<LocalMemory*>;
    return memories;
  }
  LocalMemory* memory_;
};

struct Running {
  explicit Running(Core& core) {
    runningCore = &core;
    block_idx = core.block;
  }
  ~Running() { runningCore = nullptr; }
};

uint16_t writerNumber(const char* kernel) {
  static std::map<std::string, uint16_t> numbers;
  return numbers.emplace(kernel, kFirstKernel + numbers.size()).first->second;
}

std::string bufferLayout(const Core& core) {
  using AscendC::TPosition;
  std::string json;
  for (const Buffer& buffer : core.buffers) {
    if (memoryAt(buffer.address) != kUb) continue;
    const TPosition at = buffer.queue < 0 ? TPosition::VECCALC : core.queues[buffer.queue].position;
    const char* name = at == TPosition::VECIN    ? "VECIN"
                       : at == TPosition::VECOUT ? "VECOUT"
                                                 : "VECCALC";
    json += format(R"(%s["%s", %ld, %ld, %d])", json.empty() ? "" : ", ", name, buffer.address,
                   buffer.bytes, buffer.made.site.line);
  }
  return "[" + json + "]";
}

// Keeps the layout of the first vector core.
void runCore(Core& core, const KernelBody& body, std::string& layout) {
  body.function(body.context);
  if (!core.flags.empty()) {
    fail(core.flags.begin()->second.set, "flag-misuse",
         "has no WaitFlag, so the flag is still set when the next kernel starts");
  }
  if (core.id.index == 0 && !core.isCube) layout = bufferLayout(core);
}

void learn(Knowledge& known, const Knowledge& more) {
  for (const auto& [core, clock] : more) join(known[core], clock);
}

class MixedLaunch {
 public:
  MixedLaunch(Launch& launch, const KernelBody& body, std::string& layout)
      : launch_(launch), mix_(*launch.mix), body_(body), layout_(layout) {
    current = this;
  }
  ~MixedLaunch() { current = nullptr; }

  void run() {
    for (int64_t next = 0; next < block_num || !tasks_.empty();) {
      const auto ready = std::find_if(tasks_.begin(), tasks_.end(), [&](const Task& task) {
        return !task.awaited || !task.awaited->empty();
      });
      if (ready != tasks_.end()) {
        resume(*ready);
        if (ready->isDone) tasks_.erase(ready);
      } else if (next < block_num && hasRoom()) {
        start(next++);
      } else {
        failDeadlock(next < block_num);
      }
    }
    for (const auto& [flag, signals] : arrived_) requireEmpty(signals);
    for (const auto& [flag, senders] : gathering_) {
      for (const auto& [core, signals] : senders) requireEmpty(signals);
    }
  }

  // The flag arrives at the receivers once each of the senders has set it.
  void signal(const Call& call, int id, pipe_t unit, const std::vector<CoreId>& senders,
              const std::vector<CoreId>& receivers) {
    const Core& core = *runningCore;
    Signal own{call, core.known};
    join(own.known[core.id.key()], core.ordering.signal(unit));
    auto& gathered = gathering_[{id, senders[0].key(), receivers[0].key(), std::ssize(senders)}];
    gathered[core.id.key()].push_back(own);
    for (const CoreId& sender : senders) {
      if (gathered[sender.key()].empty()) return;
    }
    Signal all{call, {}};
    for (auto& [sender, signals] : gathered) {
      learn(all.known, signals.front().known);
      signals.pop_front();
    }
    for (const CoreId& receiver : receivers) {
      Signals& signals = arrived_[{receiver.key(), id}];
      signals.push_back(all);
      if (signals.size() <= kMostSignals) continue;
      fail(call, "flag-misuse",
           "can set flag %d more than %d times before %s waits for it, which overflows its "
           "counter; have that core answer with a flag of its own",
           id, kMostSignals, receiver.name().c_str());
    }
  }

  void wait(const Call& call, int id) {
    Task& task = *runningTask_;
    Signals& signals = arrived_[{task.core.id.key(), id}];
    task.awaited = &signals;
    task.wait = call;
    task.flag = id;
    if (signals.empty()) swapcontext(&task.context, &scheduler_);
    learn(task.core.known, signals.front().known);
    signals.pop_front();
    task.awaited = nullptr;
  }

  // The cube cores or the vector cores of a range of blocks.
  std::vector<CoreId> cores(bool cubes, int64_t firstBlock, int64_t blocks) const {
    const int each = cubes ? mix_.cubes : mix_.vectors;
    std::vector<CoreId> found;
    for (int32_t i = firstBlock * each; i < (firstBlock + blocks) * each; ++i) {
      found.push_back({cubes ? CoreId::kCube : CoreId::kVector, i});
    }
    return found;
  }

  static inline thread_local MixedLaunch* current = nullptr;

 private:
  struct Signal {
    Call set;
    Knowledge known;
  };
  using Signals = std::deque<Signal>;

  struct Task {
    Task(Launch& launch, int64_t block, bool isCube, int subBlock)
        : core(launch, *memory, block, isCube, subBlock) {}
    BorrowedMemory memory;
    Core core;
    std::unique_ptr<char[]> stack{new char[kStackBytes]};
    ucontext_t context;
    const Signals* awaited = nullptr;
    Call wait;
    int flag = 0;
    bool isDone = false;
  };

  int64_t residentBlocks() const { return mix_.cubes ? kCubeCores : kVectorCores; }

  bool hasRoom() const {
    int64_t blocks = 0, last = -1;
    for (const Task& task : tasks_)
      blocks += std::exchange(last, task.core.block) != task.core.block;
    return blocks < residentBlocks();
  }

  void start(int64_t block) {
    for (int i = 0; i < mix_.cubes + mix_.vectors; ++i) {
      Task& task = tasks_.emplace_back(launch_, block, i < mix_.cubes, std::max(i - mix_.cubes, 0));
      getcontext(&task.context);
      task.context.uc_stack = {task.stack.get(), 0, kStackBytes};
      task.context.uc_link = &scheduler_;
      makecontext(&task.context, [] { current->runTask(); }, 0);
    }
  }

  void runTask() {
    Task& task = *runningTask_;
    try {
      runCore(task.core, body_, layout_);
    } catch (...) {  // An exception cannot leave its stack.
      fault_ = std::current_exception();
    }
    task.isDone = true;
  }

  void resume(Task& task) {
    const Running scope(task.core);
    runningTask_ = &task;
    swapcontext(&scheduler_, &task.context);
    if (fault_) std::rethrow_exception(fault_);
  }

  [[noreturn]] void failDeadlock(bool hasMoreBlocks) {
    // A core at SyncAll is usually the victim of one that waits for a flag.
    Task& task = *std::ranges::min_element(tasks_, {},
                                           [](const Task& it) { return it.flag >= kSyncAllFlag; });
    const Running scope(task.core);
    const std::string flag =
        task.flag < kSyncAllFlag ? format("set flag %d", task.flag) : "get here";
    const std::string more =
        hasMoreBlocks
            ? format(", and the chip runs only %ld of the blocks at a time", residentBlocks())
            : "";
    fail(task.wait, "flag-misuse",
         "would hang: the cores that must %s have ended or are waiting too%s", flag.c_str(),
         more.c_str());
  }

  static void requireEmpty(const Signals& signals) {
    if (signals.empty()) return;
    fail(signals.front().set, "flag-misuse",
         "has no CrossCoreWaitFlag on a core that it signals, so the flag is still set when the "
         "next kernel starts");
  }

  Launch& launch_;
  const CoreMix mix_;
  const KernelBody& body_;
  std::string& layout_;
  std::list<Task> tasks_;
  Task* runningTask_ = nullptr;
  ucontext_t scheduler_;
  std::exception_ptr fault_;
  std::map<std::pair<int64_t, int>, Signals> arrived_;  // By receiver and flag.
  std::map<std::array<int64_t, 4>, std::map<int64_t, Signals>> gathering_;
};

MixedLaunch& mixedLaunch(const Call& call) {
  currentCore(call);
  if (MixedLaunch::current) return *MixedLaunch::current;
  fail(call, "flag-misuse", "works only in a __mix__ kernel; __mix__(0, 1) has only vector cores");
}

// Returns the layout of the first vector core's buffers.
std::string runBlocks(Launch& launch, const KernelBody& body) {
  std::string layout = "[]";
  for (int64_t block = 0; block < block_num; ++block) {
    if (launch.mix && launch.mix->isMixed) {
      MixedLaunch(launch, body, layout).run();
      break;
    }
    const bool knewItsCores = launch.mix.has_value();
    const BorrowedMemory memory;
    Core core(launch, *memory, block, knewItsCores && launch.mix->cubes, 0);
    const Running scope(core);
    runCore(core, body, layout);
    if (launch.mix && !knewItsCores) --block;  // The kernel only named its cores.
  }
  return layout;
}

}  // namespace

void runKernel(const Call& call, const LaunchConfig& config, void (*body)(void*), void* context) {
  const std::lock_guard lock(globalMemory().mutex);
  if (runningCore) fail(call, "launch", "is launched from device code");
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
  Launch launch{call, config.stream, writerNumber(call.name)};
  block_num = config.blocks;
  const std::string layout = runBlocks(launch, {body, context});
  globalMemory().checkMargins(call);
  fflush(stdout);
  traceEvent(format(R"({"event": "done", "buffers": %s, "writes": %s})", layout.c_str(),
                    launch.accesses.writtenRanges().c_str()));
}

bool enterKernel(CoreMix mix, Site site) {
  Launch& launch = currentCore({"The kernel", site}).launch;
  if (launch.mix) return true;
  if (mix.cubes > 1 || mix.vectors > 1 + mix.cubes || mix.cubes + mix.vectors == 0) {
    fail({"__mix__", site}, "launch", "takes (1, 2), (1, 1), (1, 0) or (0, 1)");
  }
  launch.mix = mix;
  return false;
}

uint8_t* takeWorkspace(const void* workspace) {
  auto* start = static_cast<uint8_t*>(const_cast<void*>(workspace));
  if (runningCore) runningCore->launch.systemWorkspace = start;
  return start ? start + kSystemWorkspaceBytes : nullptr;
}

uint8_t* systemWorkspace() { return runningCore ? runningCore->launch.systemWorkspace : nullptr; }

Place runningPlace() {
  const Core* core = runningCore;
  if (!core) return {false, 0, 0, 1};
  const bool hasPeers = core->id.kind == CoreId::kVector;
  return {core->isCube, core->id.index, core->subBlock, hasPeers ? core->launch.mix->vectors : 1};
}

void setCrossCoreFlag(const Call& call, int mode, pipe_t unit, int id) {
  MixedLaunch& launch = mixedLaunch(call);
  const Core& core = *runningCore;
  if (id >= kCrossCoreFlags) fail(call, "flag-misuse", "is given flag %d; flags are 0 to 15", id);
  if (mode == 1 || unit == PIPE_V) coreOfKind(call, false);
  if (unit == PIPE_M || unit == PIPE_MTE1 || unit == PIPE_FIX) coreOfKind(call, true);
  const auto senders = mode == 0 ? launch.cores(core.isCube, 0, block_num)
                                 : launch.cores(core.isCube, core.block, 1);
  const auto receivers = mode == 2 ? launch.cores(!core.isCube, core.block, 1) : senders;
  if (receivers.empty()) fail(call, "flag-misuse", "in mode 2 needs both cube and vector cores");
  launch.signal(call, id, unit, senders, receivers);
}

void waitCrossCoreFlag(const Call& call, int id) {
  if (id >= kCrossCoreFlags) fail(call, "flag-misuse", "is given flag %d; flags are 0 to 15", id);
  mixedLaunch(call).wait(call, id);
}

void syncAll(const Call& call, bool vectorsOnly) {
  MixedLaunch& launch = mixedLaunch(call);
  if (vectorsOnly && runningCore->isCube) return;
  auto cores = launch.cores(false, 0, block_num);
  if (!vectorsOnly) {
    const auto cubes = launch.cores(true, 0, block_num);
    if (cubes.empty()) fail(call, "flag-misuse", "would hang: <false> waits for cube cores too");
    cores.insert(cores.end(), cubes.begin(), cubes.end());
  }
  runningCore->ordering.barrier(PIPE_ALL);
  launch.signal(call, kSyncAllFlag + vectorsOnly, PIPE_MTE3, cores, cores);
  launch.wait(call, kSyncAllFlag + vectorsOnly);
}

}  // namespace ascend_model
