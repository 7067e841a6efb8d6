// Memory pools. They keep nothing back, so of their settings only access has an effect.

#include "../host/trace.h"
#include "vendor.h"

namespace {

using PoolHandle = GPU(MemPool_t);
using Attribute = GPU(MemPoolAttr);

struct Thresholds : std::map<PoolHandle, u64> {};

template <typename Use>
Status with_pool(PoolHandle handle, Use use) {
  return with<Pool>(handle, kInvalidValue, use);
}

Status check_location(const GPU(MemLocation) * location) {
  return location && location->type == GPU(MemLocationTypeDevice) ? check_device(location->id)
                                                                  : kInvalidValue;
}

Status create(PoolHandle* result, const GPU(MemPoolProps) * properties) {
  if (!properties || properties->allocType != GPU(MemAllocationTypePinned)) return kInvalidValue;
  if (Status status = check_location(&properties->location)) return status;
  static u64 shareable = 0;
  u64 key = properties->handleTypes & GPU(MemHandleTypePosixFileDescriptor) ? ++shareable : 0;
  return give(result, handle_for(std::make_shared<Pool>(properties->location.id, 0, key)));
}

Status destroy(PoolHandle handle) {
  return with_pool(handle, [&](Pool& pool) {
    DevicePools& own = pools_of(pool.device);
    if (handle == own.standard) return refuse(kInvalidValue, "it is a device's default pool");
    if (handle == own.current) own.current = own.standard;
    return destroy_handle(Pool::kKind, handle), kSuccess;
  });
}

Status set_access(Pool& pool, const GPU(MemAccessDesc) * list, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (Status status = list ? check_location(&list[i].location) : kInvalidValue) return status;
    pool.allowed[list[i].location.id] = list[i].flags != GPU(MemAccessFlagsProtNone);
  }
  return kSuccess;
}

Status get_access(const Pool& pool, GPU(MemAccessFlags) * result, GPU(MemLocation) * location) {
  if (Status status = check_location(location)) return status;
  bool can_reach = location->id == pool.device || pool.allowed[location->id];
  return give(result, can_reach ? GPU(MemAccessFlagsProtReadWrite) : GPU(MemAccessFlagsProtNone));
}

Status get_attribute(PoolHandle handle, Attribute attribute, void* value) {
  if (attribute != GPU(MemPoolAttrReleaseThreshold))
    unsupported(format("attribute %d of a memory pool", attribute));
  return give(static_cast<u64*>(value), forever<Thresholds>()[handle]);
}

Status set_attribute(PoolHandle handle, Attribute attribute, const void* value) {
  if (!value) return kInvalidValue;
  if (attribute == GPU(MemPoolAttrReleaseThreshold))
    forever<Thresholds>()[handle] = *static_cast<const u64*>(value);
  return kSuccess;
}

}  // namespace

API(GPU(DeviceGetDefaultMemPool), (PoolHandle * result, int device),
    return on_device(device, [&] { return give(result, pools_of(device).standard); });)
API(GPU(DeviceGetMemPool), (PoolHandle * result, int device),
    return on_device(device, [&] { return give(result, pools_of(device).current); });)
API(GPU(DeviceSetMemPool), (int device, PoolHandle handle),
    return with_pool(handle, [&](Pool& pool) {
      return pool.device == device ? give(&pools_of(device).current, handle) : kInvalidDevice;
    });)

API(GPU(MemPoolCreate), (PoolHandle * result, const GPU(MemPoolProps) * properties),
    return create(result, properties);)
API(GPU(MemPoolDestroy), (PoolHandle handle), return destroy(handle);)
API(GPU(MemPoolSetAccess), (PoolHandle handle, const GPU(MemAccessDesc) * list, size_t count),
    return with_pool(handle, [&](Pool& pool) { return set_access(pool, list, count); });)
API(GPU(MemPoolGetAccess),
    (GPU(MemAccessFlags) * result, PoolHandle handle, GPU(MemLocation) * location),
    return with_pool(handle, [&](Pool& pool) { return get_access(pool, result, location); });)
API(GPU(MemPoolSetAttribute), (PoolHandle handle, Attribute attribute, void* value),
    return find<Pool>(handle) ? set_attribute(handle, attribute, value) : kInvalidValue;)
API(GPU(MemPoolGetAttribute), (PoolHandle handle, Attribute attribute, void* value),
    return find<Pool>(handle) ? get_attribute(handle, attribute, value) : kInvalidValue;)
API(GPU(MemPoolTrimTo), (PoolHandle handle, size_t),
    return find<Pool>(handle) ? kSuccess : kInvalidValue;)
STREAM_API(MallocFromPoolAsync, (void** result, size_t size, PoolHandle pool, StreamHandle stream),
           return pool ? allocate_later(result, size, stream, pool) : kInvalidValue;)
