#include "local_memory.h"

#include "report.h"

namespace ascend_model {

Origin LocalMemory::origin(int64_t address) const {
  Origin result;
  origins_.forEach(address, address + 1, [&](int64_t, int64_t, const Origin& it) { result = it; });
  return result;
}

uint8_t* LocalMemory::unsetBits(int64_t address, int64_t bytes) {
  for (int64_t page = address / kPageBytes; page * kPageBytes < address + bytes; ++page) {
    if (pages_[page] != kMixed) memset(unset_ + page * kPageBytes, pages_[page], kPageBytes);
    pages_[page] = kMixed;
  }
  return unset_ + address;
}

void LocalMemory::fill(int64_t address, int64_t bytes, State state) {
  const int64_t end = address + bytes;
  const int64_t head = std::min(roundUp(address, kPageBytes), end);
  const int64_t tail = std::max(end / kPageBytes * kPageBytes, head);
  if (address < head) memset(unsetBits(address), state, head - address);
  std::fill(pages_ + head / kPageBytes, pages_ + tail / kPageBytes, state);
  if (tail < end) memset(unsetBits(tail), state, end - tail);
}

bool LocalMemory::isAll(int64_t address, int64_t bytes, State state) const {
  const int64_t end = address + bytes;
  for (int64_t page = address / kPageBytes; page * kPageBytes < end; ++page) {
    if (pages_[page] == state) continue;
    if (pages_[page] != kMixed) return false;
    const int64_t first = std::max(address, page * kPageBytes);
    const int64_t last = std::min(end, (page + 1) * kPageBytes);
    uint8_t differences = 0;
    for (int64_t i = first; i < last; ++i) differences |= unset_[i] ^ state;
    if (differences) return false;
  }
  return true;
}

void LocalMemory::markUnset(int64_t address, int64_t bytes, const Origin& origin) {
  fill(address, bytes, kUnset);
  setOrigin(address, bytes, origin);
}

void LocalMemory::copyState(int64_t to, int64_t from) {
  const uint8_t bits = *unsetBits(from);
  *unsetBits(to) = bits;
  if (bits) setOrigin(to, 1, origin(from));
}

Origin LocalMemory::derivedOrigin(const Call& call, int64_t address) {
  const Origin source = origin(address);
  return source.kind == Origin::kNeverWritten ? Origin{Origin::kComputed, call}
                                              : Origin{Origin::kComputed, source.call};
}

void LocalMemory::requireSet(const Call& call, int64_t address, int64_t bytes) {
  if (isSet(address, bytes)) return;
  while (isSet(address, 1)) ++address;
  failUnset(call, address);
}

void LocalMemory::failUnset(const Call& call, int64_t address) {
  const Origin why = origin(address);
  if (why.kind == Origin::kNeverWritten) {
    const MemoryInfo& memory = kMemories[memoryAt(address)];
    fail(call, "unset-data",
         "reads byte %ld of %s, which nothing has written since "
         "its tensor was allocated",
         address - memory.base, memory.name);
  }
  fail(why.call, "unset-data", "reads data that nothing has written, and %s uses the result",
       describe(call, why.call).c_str());
}

}  // namespace ascend_model
