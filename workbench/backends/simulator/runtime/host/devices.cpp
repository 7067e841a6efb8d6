#include "devices.h"

#include <algorithm>
#include <array>

#include "calls.h"
#include "handles.h"
#include "trace.h"

namespace sim {
namespace {

int wanted_devices = 1;
thread_local int own_device = 0;

struct Owner {
  int device;
  std::shared_ptr<const Pool> pool;
};
std::map<const char*, Owner>& owners() { return forever<std::map<const char*, Owner>>(); }

}  // namespace

int device_count() { return config().devices ? config().devices : wanted_devices; }

void ask_for_devices(int count) { wanted_devices = std::max(wanted_devices, count); }

Status check_device(int device) {
  if (device >= 0 && device < device_count()) return kSuccess;
  if (device < 0 || device >= kMostDevices) return kInvalidDevice;
  return refuse(kInvalidDevice,
                format("there is no device %d; --devices %d simulates one", device, device + 1));
}

int current_device() { return own_device; }

Status set_device(int device) {
  if (Status status = check_device(device)) return status;
  // The default streams of two devices have no order.
  if (device) follow_device_memory();
  return own_device = device, kSuccess;
}

DevicePools& pools_of(int device) {
  DevicePools& pools = forever<std::map<int, DevicePools>>()[device];
  if (!pools.standard) pools.standard = pools.current = handle_for(std::make_shared<Pool>(device));
  return pools;
}

DeviceSet& peers_of(int device) { return forever<std::array<DeviceSet, kMostDevices>>()[device]; }

void set_owner(const Allocation& allocation, int device, std::shared_ptr<const Pool> pool) {
  if (device_count() > 1 || pool)
    owners()[allocation.start] = {device, std::move(pool)};
  else
    owners().erase(allocation.start);
}

const Pool* pool_of(const Allocation& allocation) {
  auto found = owners().find(allocation.start);
  return found == owners().end() ? nullptr : found->second.pool.get();
}

int owner_of(const Allocation& allocation) {
  auto found = owners().find(allocation.start);
  return found == owners().end() ? 0 : found->second.device;
}

void check_peer_access(int device, const std::string& user, const std::vector<Touch>& touches) {
  if (device_count() == 1) return;
  for (const Touch& touch : touches) {
    const Allocation* allocation = find_allocation(touch.start);
    if (!allocation || !allocation->is_on_device()) continue;
    auto found = owners().find(allocation->start);
    if (found == owners().end()) continue;
    const auto& [owner, pool] = found->second;
    if (owner == device || (pool ? pool->allowed[device] : peers_of(device)[owner])) continue;
    if (!touch.is_exact) {
      ask_for_all_checks();
      continue;
    }
    std::string what =
        allocation->tags.empty() ? "memory" : format("'%s'", allocation->tags.begin()->second.name);
    return report("peer-access", Severity::Error, touch.where,
                  format("%s runs on device %d, and %s %s on device %d; call %s first",
                         user.c_str(), device, touch.writes ? "writes" : "reads", what.c_str(),
                         owner, pool ? "cudaMemPoolSetAccess" : "cudaDeviceEnablePeerAccess"));
  }
}

}  // namespace sim
