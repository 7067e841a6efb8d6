#include "host_accesses.h"

#include <malloc.h>
#include <signal.h>

#include <algorithm>
#include <utility>

#include "../host/calls.h"
#include "../host/process.h"
#include "../host/threads.h"
#include "../host/trace.h"
#include "bounds.h"
#include "origins.h"
#include "pages.h"
#include "reports.h"
#include "stream_order.h"

namespace sim {
namespace {

// An overrun by the host is seen this far. Allocations lie at least as far apart.
constexpr u64 kEdgeBytes = 64 << 10;
constexpr u8 kWatched = kWatchReads | kWatchWrites;

struct KnownSize {
  const void* address;
  u64 size;
};
thread_local KnownSize known_sizes[2];

void report_unreachable(const void* address, u8 bits, const void* site) {
  if (site && !is_first_at("unreachable", {site, 0})) return;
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

void check_edge(const char* start, u64 size, HostAccess kind, const void* site) {
  const Allocation* near = nearest_allocation(start);
  if (!near || near->holds(start, size) || !is_first_at("out-of-bounds", {site, 0})) return;
  report_at("out-of-bounds", here(), nullptr,
            format("host code %s %lu bytes at offset %ld of %s, which has %lu bytes",
                   kind == HostAccess::Read || kind == HostAccess::Poll ? "reads" : "writes", size,
                   start - near->start, name_of(*near).c_str(), near->size));
}

void check_fresh(const char* start, u64 size, const void* site) {
  Allocation* allocation = find_allocation(start);
  if (!allocation || !allocation->holds(start, size)) return;
  if (u64 defined = defined_bytes(*allocation, start, size); defined < size) {
    if (is_first_at("fresh", {site, 0})) suspect_host_use(*allocation, start + defined);
    return;
  }
  auto* page = reinterpret_cast<const u32*>(u64(start) & -kPageBytes);
  u64 words = std::min<u64>(kPageBytes, allocation->start + allocation->size -
                                            reinterpret_cast<const char*>(page)) /
              4;
  if (!std::count(page, page + words, u32(config().fresh_bytes)))
    change_pages(page, 1, kFreshPage, 0);
}

void check(const void* address, u64 size, HostAccess kind, const void* site) {
  u8 bits = page_bits(address, size);
  if (!(bits &= stopping_bits(kind))) return;
  RuntimeLock lock;
  auto* start = static_cast<const char*>(address);
  if (kind == HostAccess::Escape) return suspect_unseen_use(start, size);
  if (bits & (kDevicePage | kFreedPage)) return report_unreachable(address, bits, site);
  // The runtime's own calls check the bounds and the contents of what they are given.
  if (bits & kEdgePage && site) check_edge(start, size, kind, site);
  if (bits & kFreshPage && site) check_fresh(start, size, site);
  if (config().checks && bits & (kWatched | kSharedPage))
    check_host_access(start, size, kind, site ? site : here());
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
  if (!config().checks || allocation.is_on_device() || !has_own_pages(allocation)) return;
  change_pages(allocation.start - kEdgeBytes, kEdgeBytes, 0, kEdgePage);
  change_pages(allocation.start + allocation.size - kLongestTested + 1, kEdgeBytes, 0, kEdgePage);
  if (config().can_repeat && config().fresh_bytes)
    change_pages(allocation.start, allocation.size, 0, kFreshPage);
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
  if (kind == HostAccess::Poll)
    hear_other_threads(), note_host_poll(page_bits(address, 1) & kSharedPage);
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
