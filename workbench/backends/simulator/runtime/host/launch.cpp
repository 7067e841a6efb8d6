#include "launch.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "calls.h"
#include "grid.h"
#include "heap.h"
#include "print.h"
#include "results.h"
#include "trace.h"

namespace sim {
namespace {

u64 launches = 0, traced_launches = 0;

struct Refusal {
  Status status = kSuccess;
  std::string reason = "";
};

Refusal check_shape(const Launch& launch, const Device& device) {
  Dim3 grid = launch.grid, block = launch.block;
  if (!launch.blocks() || !launch.threads())
    return {kInvalidConfiguration, "its grid or block is empty"};
  if (std::max({block.x, block.y, block.z}) > kMaxLanes || launch.threads() > kMaxLanes)
    return {kInvalidConfiguration,
            format("a block has %lu threads, and the limit is %u", launch.threads(), kMaxLanes)};
  if (device.is_nvidia) {
    if (block.z > 64) return {kInvalidConfiguration, "a block is more than 64 threads deep"};
    if (grid.x >> 31 || grid.y > 65535 || grid.z > 65535)
      return {kInvalidConfiguration, "a grid has at most 2147483647 x 65535 x 65535 blocks"};
  } else if (device.major >= 12 && std::max(grid.y, grid.z) > 65536) {
    return {kInvalidConfiguration, "a grid has at most 65536 blocks along y and z"};
  } else if ((u64(grid.x) * block.x | u64(grid.y) * block.y | u64(grid.z) * block.z) >> 32) {
    return {kInvalidConfiguration, "a grid has at most 4294967295 threads along each axis"};
  }
  return {};
}

Refusal check_resources(const Launch& launch, const Device& device) {
  const Kernel& kernel = *launch.kernel;
  if (launch.threads() > kernel.max_threads)
    return {device.is_nvidia ? kInvalidValue : kLaunchFailure,
            format("a block has %lu threads, and its __launch_bounds__ allow %lu", launch.threads(),
                   kernel.max_threads)};
  if (kernel.shared_bytes > device.default_shared_bytes ||
      launch.shared_bytes > dynamic_shared_limit(kernel))
    return {kInvalidValue, format("a block needs %lu bytes of shared memory, and may have %lu",
                                  kernel.shared_bytes + launch.shared_bytes,
                                  std::min(kernel.shared_bytes, device.default_shared_bytes) +
                                      dynamic_shared_limit(kernel))};
  const Device& told = config().reported;
  u64 resident = told.multiprocessors *
                 blocks_per_multiprocessor(told, kernel, launch.threads(), launch.shared_bytes);
  if (launch.is_cooperative && launch.blocks() > resident)
    return {kCooperativeTooLarge,
            format("only %lu of its blocks fit on the device at once", resident)};
  return {};
}

Refusal refusal_of(const Launch& launch) {
  Refusal refusal = check_shape(launch, config().device);
  return refusal.status ? refusal : check_resources(launch, config().device);
}

void write_launch_event(const char* kind, std::string_view name, Dim3 grid, Dim3 block) {
  traced_launches++;
  auto list = [](Dim3 size) { return format("[%u,%u,%u]", size.x, size.y, size.z); };
  Event(kind).text("kernel", name).json("grid", list(grid)).json("block", list(block)).write();
}

}  // namespace

u16 Launch::writer() const { return writer_of(*kernel); }

char* Launch::pointer(const PointerArgument& argument) const {
  char* value;
  memcpy(&value, arguments.data() + argument.offset, sizeof value);
  return value;
}

void Launch::set_arguments(void* const* values) {
  arguments.assign(kernel->argument_bytes, 0);
  for (const Argument& argument : kernel->arguments)
    memcpy(arguments.data() + argument.offset, *values++, argument.size);
}

u64& dynamic_shared_limit(const Kernel& kernel) {
  // An original that is told of the port's device may take what it is told.
  u64 total =
      std::max(config().device.default_shared_bytes, config().reported.default_shared_bytes);
  return forever<std::map<const Kernel*, u64>>()
      .try_emplace(&kernel, total - std::min(total, kernel.shared_bytes))
      .first->second;
}

// Registers are not counted: the simulator does not run machine code.
u64 blocks_per_multiprocessor(const Device& device, const Kernel& kernel, u64 threads,
                              u64 dynamic_shared_bytes) {
  if (!threads || threads > kernel.max_threads) return 0;
  u64 lanes = (threads + device.wave_size - 1) / device.wave_size * device.wave_size;
  u64 shared = std::max<u64>(kernel.shared_bytes + dynamic_shared_bytes, 1);
  return std::min({device.threads_per_multiprocessor / lanes, device.shared_bytes / shared, 32ul});
}

std::string why_refused(const Launch& launch) {
  Refusal refusal = refusal_of(launch);
  return refusal.status ? refusal.reason : "the runtime refused it";
}

Status check_launch(const Launch& launch) {
  if (!launch.kernel) return kInvalidFunction;
  const Device& device = config().device;
  Refusal refusal = refusal_of(launch);
  if (refusal.status) {
    write_launch_event("refused", launch.kernel->name, launch.grid, launch.block);
    std::string message = format("the launch of %s fails on %s: %s", launch.kernel->name,
                                 device.arch.c_str(), refusal.reason.c_str());
    report("failed-launch", Severity::Warning, nullptr, message);
  }
  return refusal.status;
}

void run_launch(const Launch& launch) {
  launches++;
  enter_module(*launch.kernel);
  if (!launch.paused) {
    write_launch_event("launch", launch.kernel->name, launch.grid, launch.block);
    launch.number = traced_launches;
  }
  if (launch.kernel->uses_heap) prepare_device_heap();
  note_launch(launch);
  Status status = run_grid(launch);
  close_device_output();
  note_launch_end(launch);
  if (status)
    set_device_fault(status);
  else if (!launch.paused)
    Event("completed").number("later", traced_launches - launch.number).write();
}

u16 note_library_call(const std::string& name) {
  launches++;
  write_launch_event("launch", name, {1, 1, 1}, {1, 1, 1});
  Event("completed").write();
  return writer_of_library_call(name);
}

u64 launch_count() { return launches; }
u64 traced_launch_count() { return traced_launches; }

}  // namespace sim
