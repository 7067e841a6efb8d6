// The sizes of the modelled chip. The build takes the two macros from the target's description.
#pragma once

#include <stdint.h>

namespace ascend_model {

constexpr int64_t kUbBytes = ASCEND_MODEL_UB_BYTES;
constexpr int kVectorCores = ASCEND_MODEL_CORES;
constexpr int64_t kSelectScratchBytes = 8 * 1024;
constexpr int64_t kBlockBytes = 32;
constexpr int64_t kRepeatBytes = 256;
constexpr int kCubeCores = kVectorCores / 2;
constexpr int64_t kSystemWorkspaceBytes = 16 << 20;
// The cube unit works on fractals: 16 rows of one block each.
constexpr int64_t kFractalRows = 16;
constexpr int64_t kFractalBytes = kFractalRows * kBlockBytes;

// The model lays the memories of a core out in one address space, so an address names its memory.
enum Memory { kUb, kL1, kL0A, kL0B, kL0C, kBiasTable, kMemoryCount };

struct MemoryInfo {
  const char* name;
  int64_t base, bytes, alignment;
};

constexpr MemoryInfo kMemories[kMemoryCount] = {
    {"the Unified Buffer", 0, kUbBytes, kBlockBytes},
    {"L1", 256 << 10, 512 << 10, kBlockBytes},
    {"L0A", 768 << 10, 64 << 10, kFractalBytes},
    {"L0B", 832 << 10, 64 << 10, kFractalBytes},
    {"L0C", 896 << 10, 128 << 10, 64},
    {"the bias table", 1024 << 10, 1 << 10, 64},
};
constexpr int64_t kLocalBytes = kMemories[kBiasTable].base + kMemories[kBiasTable].bytes;
static_assert(kUbBytes <= kMemories[kL1].base);

constexpr Memory memoryAt(int64_t address) {
  int memory = kUb;
  while (memory + 1 < kMemoryCount && address >= kMemories[memory + 1].base) ++memory;
  return Memory(memory);
}

constexpr int64_t ceilDiv(int64_t value, int64_t unit) { return (value + unit - 1) / unit; }
constexpr int64_t roundUp(int64_t value, int64_t unit) { return ceilDiv(value, unit) * unit; }

}  // namespace ascend_model
