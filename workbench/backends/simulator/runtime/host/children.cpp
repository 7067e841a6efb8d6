#include "children.h"

#include <cstring>
#include <utility>
#include <variant>

#include "../device_runtime.h"
#include "block.h"
#include "calls.h"
#include "trace.h"
#include "transfers.h"

namespace sim {
namespace {

const void* const kTailStream = reinterpret_cast<void*>(3);

using Child = std::variant<Launch, Copy, Fill>;

// A grid, or a copy or a fill, and how far it has come.
struct Member {
  Child work;
  bool has_run = false;
  std::vector<Child> children = {}, tails = {};
  size_t started = 0;                              // Of those, with the tails counted last.
  std::map<std::pair<u64, u32>, i32> errors = {};  // By block and lane.
};

// From the host's launch down to the member that runs. Its grid refers to it, so it must not move.
using Line = std::vector<std::unique_ptr<Member>>;

struct State {
  std::mutex mutex;
  std::map<const Launch*, Line> paused;
  Member* running = nullptr;
};
State& state() { return forever<State>(); }

i32 note(u32 lane, i32 status) {
  if (status) state().running->errors[{running.block->number, lane}] = status;
  return status;
}

i32 add(u32 lane, Status status, Child child, const void* stream) {
  Member& parent = *state().running;
  if (!status) (stream == kTailStream ? parent.tails : parent.children).push_back(std::move(child));
  return note(lane, status);
}

const Kernel* kernel_for(const KernelHandle& handle) {
  for (const Kernel& kernel : sim_module.kernels)
    if (kernel.unit == handle.unit && !strcmp(kernel.symbol, handle.symbol)) return &kernel;
  return nullptr;
}

// The device runtime has one error for all that is wrong with a shape.
Status check_child(const Launch& child, const Location* where) {
  const auto [x, y, z] = child.block;
  if (child.blocks() && child.grid.x >> 31 == 0 && std::max(child.grid.y, child.grid.z) <= 65535 &&
      std::max(x, y) <= kMaxLanes && z <= 64 && child.threads() - 1 < child.kernel->max_threads &&
      child.shared_bytes <= dynamic_shared_limit(*child.kernel))
    return kSuccess;
  report("failed-launch", Severity::Warning, where,
         format("the launch of %s fails on %s: %s", child.kernel->name,
                config().device.arch.c_str(), why_refused(child).c_str()));
  return kInvalidConfiguration;
}

// False if it has paused.
bool run(Member& member, const Launch* launch, std::vector<Touch>& touches) {
  std::vector<Touch> own;
  state().running = &member;
  if (launch) {
    run_launch(*launch);
    own = take_footprint();
  } else if (auto* copy = std::get_if<Copy>(&member.work); copy && !copy->check()) {
    own = copy->work().run();
  } else if (auto* fill = std::get_if<Fill>(&member.work); fill && !fill->check()) {
    own = fill->work().run();
  } else {
    set_device_fault(kIllegalAddress);
  }
  touches.insert(touches.end(), own.begin(), own.end());
  return member.has_run = !launch || !launch->paused;
}

}  // namespace

std::vector<Touch> run_with_children(const Launch& launch) {
  auto earlier = state().paused.extract(&launch);
  Line line = earlier ? std::move(earlier.mapped()) : Line();
  if (line.empty()) line.push_back(std::make_unique<Member>());
  std::vector<Touch> touches;
  while (!line.empty() && !device_fault()) {
    Member& member = *line.back();
    const Launch* own = line.size() == 1 ? &launch : std::get_if<Launch>(&member.work);
    if (!member.has_run && !run(member, own, touches)) {
      state().paused[&launch] = std::move(line);
      break;
    }
    size_t next = member.started++, plain = member.children.size();
    if (next < plain + member.tails.size())
      line.push_back(std::make_unique<Member>(
          std::move(next < plain ? member.children[next] : member.tails[next - plain])));
    else
      line.pop_back();
  }
  return touches;
}

i32 sim_child_launch(const Location* where, u32 lane, const KernelHandle* kernel,
                     const char* arguments, const Dim3* grid, const Dim3* block, u32 shared_bytes,
                     void* stream) {
  std::lock_guard lock(state().mutex);
  Launch child{kernel ? kernel_for(*kernel) : nullptr, *grid, *block, shared_bytes};
  Status status = child.kernel ? check_child(child, where) : kInvalidFunction;
  if (!status) child.arguments.assign(arguments, arguments + child.kernel->argument_bytes);
  return add(lane, status, std::move(child), stream);
}

i32 sim_child_copy(u32 lane, void* to, const void* from, u64 size, i32 kind, void* stream) {
  std::lock_guard lock(state().mutex);
  bool is_on_device = kind == kDeviceToDevice || kind == kAnyDirection;
  return add(lane, is_on_device ? kSuccess : kInvalidDirection,
             Copy{to, from, {size}, kAnyDirection}, stream);
}

i32 sim_child_fill(u32 lane, void* to, i32 byte, u64 size, void* stream) {
  std::lock_guard lock(state().mutex);
  return add(lane, kSuccess, Fill{to, {size}, u32(byte)}, stream);
}

i32 sim_note_error(u32 lane, i32 status) {
  std::lock_guard lock(state().mutex);
  return note(lane, status);
}

i32 sim_last_error(u32 lane, u32 clears) {
  std::lock_guard lock(state().mutex);
  auto& errors = state().running->errors;
  auto found = errors.find({running.block->number, lane});
  if (found == errors.end()) return kSuccess;
  return clears ? std::exchange(found->second, kSuccess) : found->second;
}

}  // namespace sim
