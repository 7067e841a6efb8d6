#include "unified_buffer.h"

#include "report.h"

namespace ascend_model {

Origin UnifiedBuffer::origin(int64_t address) const {
  Origin result;
  origins_.forEach(address, address + 1, [&](int64_t, int64_t, const Origin& it) { result = it; });
  return result;
}

void UnifiedBuffer::markUnset(int64_t address, int64_t bytes, const Origin& origin) {
  memset(unset_ + address, 0xff, bytes);
  setOrigin(address, bytes, origin);
}

bool UnifiedBuffer::isSet(int64_t address, int64_t bytes) const {
  uint8_t any = 0;
  for (int64_t i = 0; i < bytes; ++i) any |= unset_[address + i];
  return !any;
}

bool UnifiedBuffer::isWhollyUnset(int64_t address, int64_t bytes) const {
  return std::all_of(unset_ + address, unset_ + address + bytes,
                     [](uint8_t it) { return it == 0xff; });
}

Origin UnifiedBuffer::derivedOrigin(const Call& call, int64_t address) {
  const Origin source = origin(address);
  return source.kind == Origin::kNeverWritten ? Origin{Origin::kComputed, call}
                                              : Origin{Origin::kComputed, source.call};
}

void UnifiedBuffer::requireSet(const Call& call, int64_t address, int64_t bytes) {
  if (isSet(address, bytes)) return;
  while (!unset_[address]) ++address;
  failUnset(call, address);
}

void UnifiedBuffer::failUnset(const Call& call, int64_t address) {
  const Origin why = origin(address);
  if (why.kind == Origin::kNeverWritten) {
    fail(call, "unset-data",
         "reads byte %ld of the Unified Buffer, which nothing has written since "
         "its tensor was allocated",
         address);
  }
  fail(why.call, "unset-data", "reads data that nothing has written, and %s uses the result",
       describe(call, why.call).c_str());
}

}  // namespace ascend_model
