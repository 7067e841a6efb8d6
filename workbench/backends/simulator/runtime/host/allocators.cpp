#include "allocators.h"

#include <set>

#include "../checkers/host_accesses.h"
#include "captures.h"
#include "mappings.h"
#include "trace.h"

namespace sim {
namespace {

// Each holds the starts of some allocations.
struct InStreamOrder : std::set<const void*> {};
struct OfGraphs : std::set<const void*> {};
struct WithNoDeviceAddress : std::set<const void*> {};

Status allocate_into(void** result, u64 size, Space space) {
  if (!result) return kInvalidValue;
  *result = size ? allocate(size, space) : nullptr;
  if (Allocation* made = find_allocation(*result))
    show_to_host(*made), set_owner(*made, current_device());
  return *result || !size ? kSuccess : kOutOfMemory;
}

// Other work must be ordered with it as if it wrote every byte.
Work work_on(Work::Kind kind, const Allocation& allocation) {
  std::vector<Touch> whole{{allocation.start, allocation.size, true, false, true, nullptr}};
  return {kind, "a stream-ordered call", [whole] { return whole; }};
}

void give_back(Allocation& allocation) {
  const void* start = allocation.start;
  if (forever<OfGraphs>().contains(start)) return;
  forever<InStreamOrder>().erase(start);
  forever<WithNoDeviceAddress>().erase(start);
  hide_from_host(allocation);
  release(allocation);
}

bool is_meant_for(const Allocation& allocation, Space space) {
  if (allocation.space == Space::Registered || space == Space::Registered)
    return allocation.space == space;
  if (!has_own_pages(allocation)) return false;
  return !config().device.is_nvidia ||
         (allocation.space == Space::Pinned) == (space == Space::Pinned);
}

// Null, and reported, unless `pointer` is what the call may free.
Allocation* find_freeable(void* pointer, Space space) {
  Allocation* allocation = find_allocation(pointer);
  Severity severity = config().checks ? Severity::Error : Severity::Warning;
  if (was_freed(pointer))
    report("use-after-free", severity, nullptr, "the call frees memory that is already freed");
  else if (!allocation || allocation->start != pointer)
    report("failed-call", severity, nullptr,
           "the call fails with an invalid value: it frees what is not the start of an allocation");
  else if (!is_meant_for(*allocation, space))
    refuse(kInvalidValue, "it is not the call that frees this kind of memory");
  else if (auto own = mappings().find(allocation->start);
           own != mappings().end() && own->second.freed_by)
    refuse(kInvalidValue, format("this memory is given up with %s", own->second.freed_by));
  else
    return allocation;
  return nullptr;
}

}  // namespace

Status allocate_now(void** result, u64 size, Space space) {
  Status status = check_unsafe_call();
  return status ? status : allocate_into(result, size, space);
}

Status allocate_later(void** result, u64 size, const void* handle, const void* pool_handle) {
  std::shared_ptr<Stream> stream = find_stream(handle);
  if (!stream) return kInvalidHandle;
  auto pool = find<Pool>(pool_handle ? pool_handle : pools_of(stream->device).current);
  if (!pool) return kInvalidValue;
  Status status = allocate_into(result, size, Space::Device);
  if (status || !size) return status;
  set_owner(*find_allocation(*result), pool->device, pool);
  if (stream->capture) forever<OfGraphs>().insert(*result);
  forever<InStreamOrder>().insert(*result);
  return submit(handle, work_on(Work::Allocate, *find_allocation(*result)));
}

Status allocate_for_graph(void** result, u64 size, Work& work) {
  if (Status status = size ? allocate_into(result, size, Space::Device) : kInvalidValue)
    return status;
  forever<OfGraphs>().insert(*result);
  work = work_on(Work::Allocate, *find_allocation(*result));
  return kSuccess;
}

Status register_memory(void* start, u64 size) {
  if (Status status = check_unsafe_call()) return status;
  if (!start || !size) return kInvalidValue;
  auto following = allocations().lower_bound(static_cast<char*>(start));
  Allocation* known = find_allocation(start);
  if (known && known->space != Space::Registered)
    return refuse(kInvalidValue, "the memory is the runtime's own");
  if (known || (following != allocations().end() && following->second.space == Space::Registered &&
                u64(following->first) - u64(start) < size))
    return refuse(kAlreadyRegistered, "some of the memory is already registered");
  Allocation& registered = adopt(start, size, Space::Registered);
  show_to_host(registered);
  set_owner(registered, current_device());
  if (!config().device.is_nvidia) forever<WithNoDeviceAddress>().insert(start);
  return kSuccess;
}

Status free_now(void* pointer, Space space) {
  Status status = check_unsafe_call();
  if (status || !pointer) return status;
  const Allocation* freed = find_freeable(pointer, space);
  if (!freed) return kInvalidValue;
  // Memory from a pool goes back with no wait: the program must know that its uses are done.
  if (forever<InStreamOrder>().contains(pointer)) {
    run_held(everything());
    check_free_by_host(*find_allocation(pointer));
  } else if ((status = wait_for(freed->is_on_device() ? work_on_device(owner_of(*freed))
                                                      : everything()))) {
    return status;
  }
  if (Allocation* allocation = find_allocation(pointer)) give_back(*allocation);
  return kSuccess;
}

Status free_later(void* pointer, const void* handle) {
  std::shared_ptr<Stream> stream = find_stream(handle);
  if (!stream || !pointer) return stream ? kSuccess : kInvalidHandle;
  Work work;
  if (Status status = free_for_graph(pointer, work)) return status;
  if (!stream->capture)
    work.finish = [pointer] {
      if (Allocation* allocation = find_freeable(pointer, Space::Device)) give_back(*allocation);
    };
  return submit(handle, std::move(work));
}

Status free_for_graph(void* pointer, Work& work) {
  Allocation* allocation = find_freeable(pointer, Space::Device);
  if (allocation) work = work_on(Work::Free, *allocation);
  return allocation ? kSuccess : kInvalidValue;
}

void free_all(int device) {
  std::vector<Allocation*> owned;
  for (auto& [start, allocation] : allocations())
    if (!allocation.is_freed && allocation.space != Space::Symbol &&
        owner_of(allocation) == device &&
        (has_own_pages(allocation) || allocation.space == Space::Registered))
      owned.push_back(&allocation);
  for (Allocation* allocation : owned) {
    forever<OfGraphs>().erase(allocation->start);
    give_back(*allocation);
  }
}

void note_device_address_taken(const Allocation& allocation) {
  forever<WithNoDeviceAddress>().erase(allocation.start);
}

void check_registered_memory(const std::string& user, const std::vector<Touch>& touches) {
  if (forever<WithNoDeviceAddress>().empty()) return;
  for (const Touch& touch : touches)
    if (Allocation* allocation = find_allocation(touch.start);
        allocation && forever<WithNoDeviceAddress>().contains(allocation->start))
      return report_at(
          "host-pointer", here(), nullptr,
          user +
              " uses registered memory by its host address, which on ROCm need not be its "
              "device address; get that from cudaHostGetDevicePointer");
}

}  // namespace sim
