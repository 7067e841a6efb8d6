// Several devices of one kind: which is current, whose each allocation is, and who may reach it.
#pragma once

#include <bitset>

#include "footprint.h"
#include "memory.h"

namespace sim {

constexpr int kMostDevices = 16;
using DeviceSet = std::bitset<kMostDevices>;

int device_count();
// The program has calls that need several devices. A count that the user has set comes first.
void ask_for_devices(int count);
// Reported if there is no such device.
Status check_device(int device);

// That of this thread.
int current_device();
Status set_device(int device);

// Memory from a pool can be reached by the devices that the pool allows, and by no other peers.
struct Pool {
  static constexpr const char* kKind = "memory pool";

  int device;
  DeviceSet allowed = {};
  u64 key = 0;  // Names it to other processes. It is 0 unless the pool was made to be shared.
};

// Their handles.
struct DevicePools {
  void *standard, *current;
};
DevicePools& pools_of(int device);

// The devices whose memory `device` can reach, besides its own.
DeviceSet& peers_of(int device);

void set_owner(const Allocation& allocation, int device, std::shared_ptr<const Pool> pool = {});
int owner_of(const Allocation& allocation);
const Pool* pool_of(const Allocation& allocation);

// Reports the memory of other devices that `user`, which runs on `device`, may not touch.
void check_peer_access(int device, const std::string& user, const std::vector<Touch>& touches);

}  // namespace sim
