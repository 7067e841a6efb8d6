// Host code that touches device memory, or results that it has not waited for. Such pages are
// closed to it, so that each access faults and is reported on its line.
#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "../host/faults.h"
#include "checkers.h"

namespace sim {
namespace {

// So many harmless accesses to pages that also hold results are let through one at a time.
constexpr u64 kMostSteps = 100'000;

// What the device has written to one allocation since the host last waited.
struct Results {
  bool has_kernel_writes = false;
  std::vector<std::pair<const char*, const char*>> copies;

  bool are_in(const char* start, const char* end) const {
    const u16* marks = has_kernel_writes ? shadow_of(start, end - start) : nullptr;
    auto is_a_kernels = [](u16 mark) { return mark % (1 << kWriterBits) >= kFirstKernelWriter; };
    return (marks && std::any_of(marks, marks + (end - start), is_a_kernels)) ||
           std::ranges::any_of(copies,
                               [&](auto copy) { return copy.first < end && start < copy.second; });
  }
};

class HostAccessChecker : public Observer {
  void on_device_work(bool starts) override {
    if (starts ? depth_++ : --depth_) return;
    for (auto& [start, allocation] : allocations())
      if (allocation.space == Space::Device || awaited_.contains(start))
        set_open(allocation, starts);
  }

  void on_allocation(Allocation& allocation) override {
    set_open(allocation, depth_ || allocation.space != Space::Device);
  }

  void on_written_by_device(Allocation& allocation) override {
    if (is_shared_with_host(allocation)) awaited_[allocation.start].has_kernel_writes = true;
  }

  void on_copied_to(Allocation& allocation, const char* start, u64 size) override {
    if (is_shared_with_host(allocation))
      awaited_[allocation.start].copies.emplace_back(start, start + size);
  }

  void on_synchronize() override {
    for (auto& [start, results] : std::exchange(awaited_, {}))
      if (Allocation* allocation = find_allocation(start)) set_open(*allocation, true);
  }

  bool on_host_fault(const void* address) override {
    Allocation* allocation = find_allocation(address);
    if (!allocation) return false;
    auto* byte = static_cast<const char*>(address);
    if (auto found = awaited_.find(allocation->start);
        found != awaited_.end() && !found->second.are_in(byte, byte + 1))
      return let_through(byte, found->second), true;
    std::string name =
        allocation->tags.empty() ? "" : format(" ('%s')", allocation->tags.begin()->second.name);
    if (allocation->space == Space::Device)
      report(
          "device-pointer-on-host", Severity::Error, nullptr,
          "host code uses a pointer to device memory" + name + "; copy the data to the host first");
    else if (awaited_.erase(allocation->start))
      report("unsynchronized-result", Severity::Error, nullptr,
             "host code uses memory" + name +
                 " that the device may still be writing; synchronise the stream first");
    else if (!is_shared_with_host(*allocation) || !has_own_pages(*allocation))
      return false;
    set_open(*allocation, true);
    return true;
  }

  // The host may work on one part of a buffer while the device fills another.
  void let_through(const char* address, const Results& results) {
    static thread_local char* opened[2];  // An access may span two pages.
    auto* page = reinterpret_cast<char*>(u64(address) & -kPageBytes);
    mprotect(page, kPageBytes, PROT_READ | PROT_WRITE);
    if (!results.are_in(page, page + kPageBytes) || steps_++ > kMostSteps) return;
    opened[opened[0] != nullptr] = page;
    after_faulting_instruction([] {
      for (char*& each : opened)
        if (each) mprotect(std::exchange(each, nullptr), kPageBytes, PROT_NONE);
    });
  }

  static bool is_shared_with_host(const Allocation& allocation) {
    return allocation.space == Space::Managed || allocation.space == Space::Pinned;
  }

  static void set_open(const Allocation& allocation, bool is_open) {
    if (has_own_pages(allocation))
      mprotect(allocation.start, allocation.size, is_open ? PROT_READ | PROT_WRITE : PROT_NONE);
  }

  int depth_ = 0;
  u64 steps_ = 0;
  std::map<const char*, Results> awaited_;
};

}  // namespace

Observer* check_host_accesses() { return new HostAccessChecker; }

}  // namespace sim
