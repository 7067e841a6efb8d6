#include "mappings.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "trace.h"

namespace sim {
namespace {

// Files get numbers from here on, so that the handles which name them are the same in each run.
constexpr int kFirstFile = 256;

struct SharedEvents : std::vector<std::weak_ptr<StreamEvent>> {};

u64 whole_pages(u64 size) { return (size + kPageBytes - 1) / kPageBytes * kPageBytes; }

void map_at(void* start, u64 size, int file, u64 offset) {
  int kind = file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED;
  if (start &&
      mmap(start, size, PROT_READ | PROT_WRITE, kind | MAP_FIXED, file, offset) == MAP_FAILED)
    unsupported("more mappings of device memory than this machine allows");
}

}  // namespace

int new_memory_file(u64 size) {
  int made = memfd_create("device memory", MFD_CLOEXEC);
  int file = fcntl(made, F_DUPFD_CLOEXEC, kFirstFile);
  close(made);
  if (file < 0 || ftruncate(file, 3 * whole_pages(size)))
    unsupported("more shared or mapped allocations than `ulimit -n` allows");
  return file;
}

void map_memory_file(int file, u64 capacity, char* start, u64 size) {
  map_at(start, whole_pages(size), file, 0);
  map_at(shadow_of(start, size), 2 * whole_pages(size), file, file < 0 ? 0 : whole_pages(capacity));
}

void unmap_memory_file(char* start, u64 size) { map_memory_file(-1, size, start, size); }

std::map<const char*, Mapping>& mappings() { return forever<std::map<const char*, Mapping>>(); }

void share_event(const std::shared_ptr<StreamEvent>& event) {
  forever<SharedEvents>().push_back(event);
}

// The work is done now, so that no other process has anything to wait for.
void note_shared_record(const StreamEvent& event) {
  std::erase_if(forever<SharedEvents>(), [](auto& other) { return other.expired(); });
  if (forever<SharedEvents>().empty()) return;
  const Clock clock = event.clock;
  for (auto& other : forever<SharedEvents>()) other.lock()->clock.join(clock);
  finish_held(clock);
}

}  // namespace sim
