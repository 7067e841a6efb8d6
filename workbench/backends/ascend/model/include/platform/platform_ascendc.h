// What host code can ask about the modelled chip.
#pragma once

#include "ascend_model/limits.h"

namespace platform_ascendc {

enum class CoreMemType { UB };

class PlatformAscendC {
 public:
  uint32_t GetCoreNum() const { return ascend_model::kVectorCores; }
  uint32_t GetCoreNumAiv() const { return ascend_model::kVectorCores; }
  void GetCoreMemSize(CoreMemType, uint64_t& bytes) const { bytes = ascend_model::kUbBytes; }
};

struct PlatformAscendCManager {
  static PlatformAscendC* GetInstance() {
    static PlatformAscendC platform;
    return &platform;
  }
};

}  // namespace platform_ascendc
