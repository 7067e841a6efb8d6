#include "host_accesses.h"

#include <malloc.h>
#include <signal.h>

#include <set>
#include <utility>

#include "../host/calls.h"
#include "../host/process.h"
#include "../host/threads.h"
#include "../host/trace.h"
#include "pages.h"
#include "stream_order.h"

namespace sim {
namespace {

constexpr u8 kWatched = kWatchReads | kWatchWrites;

struct KnownSize {
  const void* address;
  u64 size;
};
thread_local KnownSize known_sizes[2];

void report_unreachable(const void* address, u8 bits, const void* site) {
  struct Reported : std::set<const void*> {};
  if (site && !forever<Reported>().insert(site).second) return;
  const Allocation* allocation = find_allocation(address);
  std::string name = allocation && !allocation->tags.empty()
                         ? format(" ('%s')", allocation->tags.begin()->second.name)
                         : "";
  if (bits & kDevicePage)
    report_at(
        "device-pointer-on-host", here(), nullptr,
        "host code uses a pointer to device memory" + name + "; copy the data to the host first");
  else
    report_at("use-after-free", here(), nullptr, "host code uses memory that has been freed");
  if (config().checks) return;
  // That is how it ends on a machine with a GPU.
  signal(SIGSEGV, SIG_DFL);
  raise(SIGSEGV);
}

void check(const void* address, u64 size, HostAccess kind, const void* site) {
  u8 bits = page_bits(address, size);
  // A value that a poll has just read may come from work that is still running, on another thread.
  u8 wanted = kind == HostAccess::Read   ? kStopsRead
              : kind == HostAccess::Poll ? kStopsRead | kSharedPage
                                         : kStopsWrite;
  if (!(bits & wanted)) return;
  RuntimeLock lock;
  if (bits & (kDevicePage | kFreedPage)) return report_unreachable(address, bits, site);
  if (config().checks)
    check_host_access(static_cast<const char*>(address), size, kind, site ? site : here());
}

void check_free(void* block) {
  u64 size = malloc_usable_size(block);
  if (!(page_bits(block, size) & kWatched)) return;
  RuntimeLock lock;
  check_host_access(static_cast<char*>(block), size, HostAccess::Write, here(), true);
  forget_uses(block, size);
}

}  // namespace

void show_to_host(const Allocation& allocation) {
  u8 bits = allocation.is_on_device() ? kDevicePage
            : is_following_host()     ? kSharedPage | kWatchReads
                                      : kSharedPage;
  change_pages(allocation.start, allocation.size, has_own_pages(allocation) ? 0xff : 0, bits);
}

void hide_from_host(const Allocation& allocation) {
  forget_uses(allocation.start, allocation.size);
  if (has_own_pages(allocation)) change_pages(allocation.start, allocation.size, 0xff, kFreedPage);
}

void use_on_host(const void* start, u64 size, bool writes) {
  check(start, size, writes ? HostAccess::Write : HostAccess::Read, nullptr);
}

void check_free_by_host(const Allocation& allocation) {
  if (config().checks)
    check_host_access(allocation.start, allocation.size, HostAccess::Write, here(), true);
}

bool was_freed(const void* address) { return page_bits(address, 1) & kFreedPage; }

std::optional<u64> known_size(const void* address) {
  for (const KnownSize& known : known_sizes)
    if (address && known.address == address) return std::max<i64>(known.size, 0);
  return {};
}

void forget_known_sizes() { std::ranges::fill(known_sizes, KnownSize()); }

void sim_host_operand(const void* address, uint64_t size) {
  known_sizes[1] = std::exchange(known_sizes[0], {address, size});
}

// The linker may give the runtime the program's copy of a template, which makes these calls too.
void sim_host_access(const void* address, uint64_t size, HostAccess kind) {
  if (is_in_runtime()) return;
  if (kind == HostAccess::Poll) hear_other_threads(), note_host_poll();
  check(address, size, kind, __builtin_return_address(0));
  if (kind == HostAccess::Signal) tell_other_threads();
}

void sim_host_meeting() {
  if (!is_in_runtime()) tell_other_threads(), hear_other_threads();
}

}  // namespace sim

// `delete` and the containers come through here too.
extern "C" [[gnu::weak]] void free(void* block) noexcept {
  static void (*real)(void*) = nullptr;
  static thread_local bool is_looking = false;  // The search may free something.
  if (!real && std::exchange(is_looking, true)) return;
  if (!real) real = reinterpret_cast<void (*)(void*)>(sim::in_c_library("free"));
  if (block && sim::watches_ordinary_memory && !sim::is_in_runtime()) sim::check_free(block);
  real(block);
}
