#include "bounds.h"

#include "../host/faults.h"

// The linker's marks. Constants lie below the writable data.
extern "C" const char __executable_start[], __data_start[], _end[];

namespace sim {
namespace {

// Further than this from any variable, an address is taken to belong to none.
constexpr i64 kNear = 1 << 20;

SharedVariable dynamic_shared(const Launch& launch) {
  return {"dynamic shared memory", launch.kernel->dynamic_shared_offset, launch.shared_bytes};
}

// How far outside [start, start + size) an access begins. Negative before it.
i64 distance(i64 offset, u64 size) { return offset < 0 ? offset : std::max<i64>(offset - size, 0); }

bool is_near_shared(const Block& block, const char* address) {
  return u64(address - block.shared + (64 << 10)) < Block::kSharedCapacity;
}

SharedVariable nearest_shared(const Block& block, const char* address) {
  i64 offset = address - block.shared;
  SharedVariable nearest = dynamic_shared(*block.launch);
  auto cost = [&](const SharedVariable& variable) {
    if (!variable.size && offset < i64(variable.offset)) return kNear;  // The kernel may have none.
    return std::abs(distance(offset - variable.offset, variable.size));
  };
  for (const SharedVariable& variable : block.launch->kernel->shared_variables)
    if (cost(variable) < cost(nearest)) nearest = variable;
  return nearest;
}

Allocation* nearest_allocation(const char* address) {
  Allocation* nearest = nullptr;
  i64 least = kNear;
  for (auto& [start, allocation] : allocations())
    if (i64 away = std::abs(distance(address - start, allocation.size)); away < least)
      least = away, nearest = &allocation;
  return nearest;
}

std::string name_of(const Allocation& allocation) {
  return allocation.tags.empty() ? format("the allocation at %p", allocation.start)
                                 : format("'%s'", allocation.tags.begin()->second.name);
}

[[noreturn]] void refuse(const MemoryAccess& access, const char* rule, const std::string& place) {
  raise_device_fault(
      kIllegalAddress, rule, access.point.where,
      format("%s %s %lu bytes %s", access.block.describe(access.lane).c_str(),
             access.point.writes() ? "writes" : "reads", access.size, place.c_str()));
}

[[noreturn]] void refuse_overrun(const MemoryAccess& access, const std::string& name,
                                 const char* start, u64 size) {
  refuse(access, "out-of-bounds",
         format("at offset %ld of %s, which has %lu bytes", access.address - start, name.c_str(),
                size));
}

}  // namespace

std::string describe_memory(const MemoryAccess& access) {
  if (access.allocation)
    return format("byte %ld of %s", access.address - access.allocation->start,
                  name_of(*access.allocation).c_str());
  SharedVariable variable = nearest_shared(access.block, access.address);
  return format("byte %ld of shared '%s'", access.address - access.block.shared - variable.offset,
                variable.name);
}

bool BoundsChecker::look_up(const Block& block, const AccessPoint& point, const char* address,
                            u64 size, Range& found) {
  if (is_near_shared(block, address)) {
    SharedVariable variable = nearest_shared(block, address);
    found = {block.shared + variable.offset, variable.size, nullptr};
  } else if (Allocation* live = find_allocation(address)) {
    found = {live->start, live->size, live};
    if (point.writes()) notify(&Observer::on_written_by_device, *live);
  }
  return found.holds(address, size);
}

void BoundsChecker::refuse_unless_unchecked(const MemoryAccess& access) {
  const Block& block = access.block;
  if (block.holds_private(access.address) || is_on_device_stack(access.address)) return;
  if (u64(block.shared + kSharedBytes - 1 - access.address) < kReservedSharedBytes) return;
  if (is_near_shared(block, access.address)) {
    SharedVariable variable = nearest_shared(block, access.address);
    refuse_overrun(access, format("shared '%s'", variable.name), block.shared + variable.offset,
                   variable.size);
  }
  Allocation* nearest = nearest_allocation(access.address);
  if (nearest && nearest->is_freed && nearest->holds(access.address, 1))
    refuse(access, "use-after-free", "in " + name_of(*nearest) + ", which has been freed");
  // The device code's own constants, such as strings and virtual tables, are not allocations.
  bool is_in_program = access.address >= __executable_start && access.address < _end;
  if (is_in_program && !access.point.writes() && access.address < __data_start) return;
  if (nearest &&
      (!is_in_program || std::abs(distance(access.address - nearest->start, nearest->size)) < 256))
    refuse_overrun(access, name_of(*nearest), nearest->start, nearest->size);
  if (u64(access.address - block.launch->arguments.data()) < block.launch->arguments.size()) return;
  refuse(access, "out-of-bounds",
         format(is_host_memory(access.address)
                    ? "at %p, in ordinary host memory, which a GPU cannot reach"
                    : "at %p, which is in no allocation",
                access.address));
}

}  // namespace sim
