// What host code can ask about the modelled chip.
#pragma once

#include "ascend_model/limits.h"

namespace platform_ascendc {

enum class CoreMemType { UB, L1, L0_A, L0_B, L0_C, BT };  // In the order of ascend_model::Memory.
enum class SocVersion { ASCEND910, ASCEND910B, ASCEND310P, ASCEND310B, ASCEND950 };

class PlatformAscendC {
 public:
  SocVersion GetSocVersion() const { return SocVersion::ASCEND910B; }
  uint32_t GetCoreNum() const { return ascend_model::kVectorCores; }
  uint32_t GetCoreNumAiv() const { return ascend_model::kVectorCores; }
  uint32_t GetCoreNumAic() const { return ascend_model::kCubeCores; }
  uint32_t GetLibApiWorkSpaceSize() const { return ascend_model::kSystemWorkspaceBytes; }
  void GetCoreMemSize(CoreMemType memory, uint64_t& bytes) const {
    bytes = ascend_model::kMemories[int(memory)].bytes;
  }
};

struct PlatformAscendCManager {
  // The model is the same chip whichever version is named.
  static PlatformAscendC* GetInstance(const char* /*socVersion*/ = nullptr) {
    static PlatformAscendC platform;
    return &platform;
  }
};

}  // namespace platform_ascendc
