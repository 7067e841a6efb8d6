// Host code that touches device memory, or results that it has not waited for. Such pages are
// closed to it, so that each access faults and is reported on its line.
#include <sys/mman.h>

#include <set>
#include <utility>

#include "checkers.h"

namespace sim {
namespace {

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
    if (allocation.space == Space::Managed || allocation.space == Space::Pinned)
      awaited_.insert(allocation.start);
  }

  void on_synchronize() override {
    for (const char* start : std::exchange(awaited_, {}))
      if (Allocation* allocation = find_allocation(start)) set_open(*allocation, true);
  }

  bool on_host_fault(const void* address) override {
    Allocation* allocation = find_allocation(address);
    if (!allocation) return false;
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
    else
      return false;
    set_open(*allocation, true);
    return true;
  }

  static void set_open(const Allocation& allocation, bool is_open) {
    if (has_own_pages(allocation))
      mprotect(allocation.start, allocation.size, is_open ? PROT_READ | PROT_WRITE : PROT_NONE);
  }

  int depth_ = 0;
  std::set<const char*> awaited_;
};

}  // namespace

Observer* check_host_accesses() { return new HostAccessChecker; }

}  // namespace sim
