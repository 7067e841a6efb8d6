// Virtual memory: addresses and memory are asked for apart, and then joined. The pieces that lie
// side by side and may be used make one allocation.
#include <unistd.h>

#include <utility>

#include "../../api/vendor.h"
#include "../../host/mappings.h"
#include "../../host/trace.h"

#ifndef __HIP_PLATFORM_AMD__
#include <cuda.h>
#endif

namespace {

using Address = BY_VENDOR(CUdeviceptr, void*);
using Handle = BY_VENDOR(CUmemGenericAllocationHandle, hipMemGenericAllocationHandle_t);
using Properties = BY_VENDOR(CUmemAllocationProp, hipMemAllocationProp);
using Permission = BY_VENDOR(CUmemAccessDesc, hipMemAccessDesc);

// Both vendors number these alike.
constexpr int kPinned = 1, kOnDevice = 1, kReadOnly = 1, kReadWrite = 3;
constexpr const char* kUnmap = BY_VENDOR("cuMemUnmap", "hipMemUnmap");

u64 physical_bytes = 0;

struct Physical {
  static constexpr const char* kKind = "physical allocation";

  Properties properties;
  u64 size;
  int file = (physical_bytes += size, new_memory_file(size));
  bool is_fresh = true;

  ~Physical() { close(file), physical_bytes -= size; }
};

struct Piece {
  std::shared_ptr<Physical> memory;
  u64 size;
  DeviceSet allowed = {};
};

struct Reservation {
  u64 size;
  std::map<char*, Piece> pieces = {};
};
struct Reservations : std::map<char*, Reservation> {};

// Programs size their buffers by it, so it counts as one of the device's properties.
u64 granularity() { return properties().is_nvidia ? 2 << 20 : kPageBytes; }

Status check_size(u64 size, Status status = kInvalidValue) {
  return size && size % granularity() == 0
             ? kSuccess
             : refuse(status, format("its size is no multiple of %lu bytes", granularity()));
}

Status check(const Properties* given) {
  if (!given || int(given->type) != kPinned) return kInvalidValue;
  if (int(given->location.type) != kOnDevice) unsupported("virtual memory on the host");
  return check_device(given->location.id);
}

Status reserve_addresses(Address* result, u64 size, u64 alignment, u64 flags) {
  if (!result || flags || alignment & (alignment - 1)) return kInvalidValue;
  if (Status status = check_size(size, BY_VENDOR(kInvalidValue, kOutOfMemory))) return status;
  char* start = take_addresses(size, std::max<u64>(alignment, 2 << 20));
  if (!start) unsupported(format("reserving %lu GiB more of the device's addresses", size >> 30));
  forever<Reservations>()[start] = {size};
  return give(result, start);
}

Status free_addresses(char* start, u64 size) {
  auto found = forever<Reservations>().find(start);
  if (found == forever<Reservations>().end() || found->second.size != size ||
      !found->second.pieces.empty())
    return refuse(kInvalidValue, "the range is not one whole reservation with nothing mapped");
  return forever<Reservations>().erase(found), kSuccess;
}

Status create(Handle* result, u64 size, const Properties* given, u64 flags) {
  if (Status status = flags ? kInvalidValue : check(given)) return status;
  if (Status status = check_size(size)) return status;
  if (size > config().memory_bytes - physical_bytes) return kOutOfMemory;
  return give(result, handle_for(std::make_shared<Physical>(*given, size)));
}

Reservation* reservation_of(char* start, u64 size) {
  auto after = forever<Reservations>().upper_bound(start);
  if (after == forever<Reservations>().begin()) return nullptr;
  auto& [first, found] = *std::prev(after);
  return size <= found.size && u64(start - first) <= found.size - size ? &found : nullptr;
}

Status map(char* start, u64 size, u64 offset, Handle handle, u64 flags) {
  std::shared_ptr<Physical> memory = find<Physical>((void*)handle);
  Reservation* range = reservation_of(start, size);
  if (Status status = check_size(size)) return status;
  if (!memory || !range || offset || flags || size > memory->size || u64(start) % granularity())
    return refuse(kInvalidValue, "it does not map the start of an allocation into a reservation");
  if (!kIsHip && size < memory->size)
    return refuse(kNotSupported, "it must map a whole allocation");
  for (auto& [other, piece] : range->pieces)
    if (other < start + size && start < other + piece.size)
      return refuse(kInvalidValue, "some of the range is mapped already");
  map_memory_file(memory->file, memory->size, start, size);
  if (std::exchange(memory->is_fresh, false)) make_fresh(start, size);
  return range->pieces[start] = {memory, size}, kSuccess;
}

// Makes the allocations within `range` anew. One that starts where it did keeps its name and type.
void regroup(const Reservation& range) {
  for (auto piece = range.pieces.begin(); piece != range.pieces.end();) {
    const auto& [start, first] = *piece;
    u64 size = 0;
    for (; piece != range.pieces.end() && piece->first == start + size &&
           piece->second.allowed == first.allowed;
         ++piece)
      size += piece->second.size;
    std::map<u64, Tag> tags;
    for (auto old = allocations().lower_bound(start);
         old != allocations().end() && old->first < start + size; old = allocations().erase(old)) {
      if (!old->second.is_freed) count_as_allocated(-old->second.size);
      if (old->first == start) tags = old->second.tags;
      mappings().erase(old->first);
    }
    if (first.allowed.none()) continue;
    Allocation& whole = adopt(start, size, Space::Device);
    whole.tags = tags;
    count_as_allocated(size);
    mappings()[start] = {kUnmap};
    int device = first.memory->properties.location.id;
    set_owner(whole, device, std::make_shared<Pool>(device, first.allowed));
  }
}

// Calls `use` for the start of each piece. The range must be made of whole ones.
Status for_pieces(char* start, u64 size, auto use) {
  Reservation* range = reservation_of(start, size);
  std::vector<char*> starts;
  char* next = start;
  for (; range && next < start + size && range->pieces.contains(next);
       next += range->pieces.at(next).size)
    starts.push_back(next);
  if (!size || next != start + size)
    return refuse(kInvalidValue, "the range is not made of whole mappings");
  run_held(everything());
  for (char* piece : starts) use(*range, piece);
  return regroup(*range), kSuccess;
}

Status set_access(char* start, u64 size, const Permission* list, u64 count) {
  for (u64 i = 0; i < count; i++) {
    if (Status status = list ? check_device(list[i].location.id) : kInvalidValue) return status;
    if (int(list[i].flags) == kReadOnly) unsupported("virtual memory that is only for reading");
  }
  return for_pieces(start, size, [&](Reservation& range, char* piece) {
    for (u64 i = 0; i < count; i++)
      range.pieces.at(piece).allowed[list[i].location.id] = int(list[i].flags) == kReadWrite;
  });
}

Status unmap(char* start, u64 size) {
  return for_pieces(start, size, [](Reservation& range, char* piece) {
    if (Allocation* whole = find_allocation(piece)) release(*whole);
    unmap_memory_file(piece, range.pieces.extract(piece).mapped().size);
  });
}

}  // namespace

#define CALL(name, parameters, ...)                                                \
  extern "C" BY_VENDOR(CUresult cuMem##name, hipError_t hipMem##name) parameters { \
    return BY_VENDOR(CUresult, hipError_t)(api_call([&] { return __VA_ARGS__; })); \
  }
using Flags = unsigned long long;

CALL(GetAllocationGranularity,
     (size_t* result, const Properties* given,
      BY_VENDOR(CUmemAllocationGranularity_flags, hipMemAllocationGranularity_flags)),
     check(given) ? kInvalidValue : give(result, granularity()))
CALL(AddressReserve, (Address * result, size_t size, size_t alignment, Address, Flags flags),
     reserve_addresses(result, size, alignment, flags))
CALL(AddressFree, (Address start, size_t size), free_addresses((char*)start, size))
CALL(Create, (Handle * result, size_t size, const Properties* given, Flags flags),
     create(result, size, given, flags))
CALL(Release, (Handle handle),
     destroy_handle(Physical::kKind, (void*)handle) ? kSuccess : kInvalidValue)
CALL(GetAllocationPropertiesFromHandle, (Properties * result, Handle handle),
     with<Physical>((void*)handle, kInvalidValue,
                    [&](Physical& memory) { return give(result, memory.properties); }))
CALL(Map, (Address start, size_t size, size_t offset, Handle handle, Flags flags),
     map((char*)start, size, offset, handle, flags))
CALL(SetAccess, (Address start, size_t size, const Permission* list, size_t count),
     set_access((char*)start, size, list, count))
CALL(Unmap, (Address start, size_t size), unmap((char*)start, size))
