// Memory, pools and events that processes share. A handle names a file of the process that made it.
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>

#include "../../api/vendor.h"
#include "../../host/later_processes.h"
#include "../../host/mappings.h"
#include "../../host/trace.h"

namespace {

using PoolHandle = GPU(MemPool_t);
using HandleType = GPU(MemAllocationHandleType);

constexpr Status kOwnHandle = Status(201);
constexpr const char* kClose = BY_VENDOR("cudaIpcCloseMemHandle", "hipIpcCloseMemHandle");

// What each kind of handle holds. Programs write them to files, so both vendors' are the same.
struct Ticket {
  enum Kind : u64 { kMemory = 0x6d656d, kEvent, kPool, kPooled } kind;
  u64 process;  // 0 for the first of a run, whose id differs from run to run.
  u64 file = 0, size = 0, pool = 0;
};

u64 own_process() {
  pid_t real = syscall(SYS_getpid);
  return real == first_of_run() ? 0 : real;
}

template <typename Handle>
Status give_ticket(Handle* result, const Ticket& ticket) {
  static_assert(sizeof ticket <= sizeof *result);
  if (give(result, Handle{})) return kInvalidValue;
  return memcpy(result, &ticket, sizeof ticket), kSuccess;
}

Ticket ticket_in(const auto& handle) {
  Ticket ticket;
  return memcpy(&ticket, &handle, sizeof ticket), ticket;
}

struct Files : std::map<const char*, int> {};

// Moves an allocation into a file, with what it holds.
int file_of(Allocation& allocation) {
  char* const start = allocation.start;
  const u64 size = allocation.size;
  auto [entry, is_new] = forever<Files>().try_emplace(start);
  if (!is_new) return entry->second;
  const int file = entry->second = new_memory_file(size);
  u16* marks = shadow_of(start, size);
  const std::string bytes(start, size);
  const std::vector<u16> old_marks(marks, marks ? marks + size : marks);
  map_memory_file(file, size, start, size);
  std::ranges::copy(bytes, start);
  std::ranges::copy(old_marks, marks);
  mappings()[start].after_release = [=] {
    unmap_memory_file(start, size);
    close(file);
    forever<Files>().erase(start);
  };
  return file;
}

Status export_memory(auto* result, void* pointer, bool is_pooled) {
  Allocation* allocation = find_allocation(pointer);
  if (!allocation || allocation->space != Space::Device)
    return refuse(kInvalidValue, "only device memory can be shared");
  if (allocation->start != pointer) unsupported("sharing memory by an address within it");
  if (mappings().contains(allocation->start) && !forever<Files>().contains(allocation->start))
    return refuse(kInvalidValue, "the memory is not this process's own allocation");
  const Pool* pool = pool_of(*allocation);
  if (!kIsHip && (is_pooled ? !pool || !pool->key : bool(pool)))
    return refuse(kInvalidValue, is_pooled ? "the memory is from no pool that can be shared"
                                           : "memory from a pool is shared through its pool");
  return give_ticket(result, {is_pooled ? Ticket::kPooled : Ticket::kMemory, own_process(),
                              u64(file_of(*allocation)), allocation->size, pool ? pool->key : 0});
}

Status import_memory(void** result, const Ticket& ticket, std::shared_ptr<const Pool> pool) {
  u64 process = ticket.process ? ticket.process : first_of_run();
  int file = open(format("/proc/%lu/fd/%lu", process, ticket.file).c_str(), O_RDWR | O_CLOEXEC);
  if (file < 0) return refuse(kInvalidValue, "the process that shared the memory no longer has it");
  Status status = allocate_now(result, ticket.size, Space::Device);
  if (!status) {
    char* start = static_cast<char*>(*result);
    map_memory_file(file, ticket.size, start, ticket.size);
    if (pool) set_owner(*find_allocation(start), pool->device, pool);
    mappings()[start] = {pool ? nullptr : kClose,
                         [start, size = ticket.size] { unmap_memory_file(start, size); }, true};
  }
  return close(file), status;
}

Status open_memory(void** result, const Ticket& ticket, unsigned flags) {
  if (ticket.kind != Ticket::kMemory || flags != GPU(IpcMemLazyEnablePeerAccess))
    return refuse(kInvalidValue, "its handle or its flags are invalid");
  if (ticket.process == own_process())
    return refuse(kOwnHandle, "the handle is this process's own");
  return import_memory(result, ticket, nullptr);
}

Status close_memory(void* pointer) {
  auto found = mappings().find(static_cast<char*>(pointer));
  if (found == mappings().end() || found->second.freed_by != kClose)
    return refuse(kInvalidValue, "the memory has not been opened from a handle");
  found->second.freed_by = nullptr;
  return free_now(pointer, Space::Device);
}

Status export_event(GPU(IpcEventHandle_t) * result, GPU(Event_t) handle) {
  std::shared_ptr<StreamEvent> event = find<StreamEvent>(handle);
  if (!event) return kInvalidHandle;
  if (!(event->flags & GPU(EventInterprocess)))
    return refuse(BY_VENDOR(kInvalidHandle, kInvalidConfiguration),
                  "the event was not made for other processes");
  share_event(event);
  note_shared_record(*event);
  return give_ticket(result, {Ticket::kEvent, own_process()});
}

Status open_event(GPU(Event_t) * result, const Ticket& ticket) {
  if (ticket.kind != Ticket::kEvent) return refuse(kInvalidValue, "its handle is invalid");
  if (ticket.process == own_process())
    return refuse(kOwnHandle, "the handle is this process's own");
  auto event = std::make_shared<StreamEvent>(
      StreamEvent{{}, GPU(EventInterprocess) | GPU(EventDisableTiming)});
  share_event(event);
  return give(result, handle_for(event));
}

Status export_pool(void* result, const Pool& pool, HandleType type, unsigned flags) {
  if (!result || flags || type != GPU(MemHandleTypePosixFileDescriptor) || !pool.key)
    return refuse(kInvalidValue, "the pool was not made for this type of handle");
  const Ticket ticket{Ticket::kPool, own_process(), u64(pool.device), 0, pool.key};
  int file = new_memory_file(0);
  if (write(file, &ticket, sizeof ticket) != sizeof ticket) return kUnknown;
  return give(static_cast<int*>(result), file);
}

struct Origins : std::map<const Pool*, Ticket> {};

Status import_pool(PoolHandle* result, void* file, HandleType type, unsigned flags) {
  Ticket ticket{};
  if (flags || type != GPU(MemHandleTypePosixFileDescriptor) ||
      pread(int(u64(file)), &ticket, sizeof ticket, 0) < 0 || ticket.kind != Ticket::kPool)
    return refuse(kInvalidValue, "its handle is no pool's");
  auto pool = std::make_shared<Pool>(kIsHip ? current_device() : int(ticket.file));
  forever<Origins>()[pool.get()] = ticket;
  return give(result, handle_for(pool));
}

// Programs try pools in turn, so a wrong one is not reported. ROCm takes any pool.
Status import_pooled(void** result, PoolHandle handle, const Ticket& ticket) {
  std::shared_ptr<Pool> pool = find<Pool>(handle);
  if (!pool || ticket.kind != Ticket::kPooled) return kInvalidValue;
  const Ticket& origin = forever<Origins>()[pool.get()];
  bool is_its_pool = origin.kind && origin.process == ticket.process && origin.pool == ticket.pool;
  return kIsHip || is_its_pool ? import_memory(result, ticket, pool) : kInvalidValue;
}

}  // namespace

API(GPU(IpcGetMemHandle), (GPU(IpcMemHandle_t) * result, void* pointer),
    return export_memory(result, pointer, false);)
API(GPU(IpcOpenMemHandle), (void** result, GPU(IpcMemHandle_t) handle, unsigned flags),
    return open_memory(result, ticket_in(handle), flags);)
API(GPU(IpcCloseMemHandle), (void* pointer), return close_memory(pointer);)
API(GPU(IpcGetEventHandle), (GPU(IpcEventHandle_t) * result, GPU(Event_t) event),
    return export_event(result, event);)
API(GPU(IpcOpenEventHandle), (GPU(Event_t) * result, GPU(IpcEventHandle_t) handle),
    return open_event(result, ticket_in(handle));)

API(GPU(MemPoolExportToShareableHandle),
    (void* result, PoolHandle handle, HandleType type, unsigned flags),
    return with<Pool>(handle, kInvalidValue,
                      [&](Pool& pool) { return export_pool(result, pool, type, flags); });)
API(GPU(MemPoolImportFromShareableHandle),
    (PoolHandle * result, void* file, HandleType type, unsigned flags),
    return import_pool(result, file, type, flags);)
API(GPU(MemPoolExportPointer), (GPU(MemPoolPtrExportData) * result, void* pointer),
    return export_memory(result, pointer, true);)
API(GPU(MemPoolImportPointer), (void** result, PoolHandle pool, GPU(MemPoolPtrExportData) * data),
    return data ? import_pooled(result, pool, ticket_in(*data)) : kInvalidValue;)
