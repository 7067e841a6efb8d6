// Which core runs the code, flags between cores, and the workspace that the cores share.
#pragma once

#include "ascend_model/vector.h"

namespace ascend_model {

struct Place {
  bool isCube;
  int64_t index, subBlock, subBlocks;
};

Place runningPlace();

void setCrossCoreFlag(const Call& call, int mode, pipe_t unit, int id);
void waitCrossCoreFlag(const Call& call, int id);
void syncAll(const Call& call, bool vectorsOnly);
uint8_t* systemWorkspace();

}  // namespace ascend_model

// The build reads a kernel's type from this statement.
enum KernelMetaType {
  KERNEL_TYPE_AIV_ONLY,
  KERNEL_TYPE_AIC_ONLY,
  KERNEL_TYPE_MIX_AIV_1_0,
  KERNEL_TYPE_MIX_AIC_1_0,
  KERNEL_TYPE_MIX_AIC_1_1,
  KERNEL_TYPE_MIX_AIC_1_2
};
#define KERNEL_TASK_TYPE_DEFAULT(type) static_cast<void>(KernelMetaType{type})

#define ASCEND_IS_AIC (::ascend_model::runningPlace().isCube)
#define ASCEND_IS_AIV (!::ascend_model::runningPlace().isCube)
#define ASCEND_IS_NOT_AIC ASCEND_IS_AIV
#define ASCEND_IS_NOT_AIV ASCEND_IS_AIC

inline uint8_t* GetSysWorkSpacePtr() { return ascend_model::systemWorkspace(); }

namespace AscendC {

inline int64_t GetBlockIdx() { return ascend_model::runningPlace().index; }
inline int64_t GetBlockNum() { return block_num; }
inline int64_t GetSubBlockIdx() { return ascend_model::runningPlace().subBlock; }
inline int64_t GetSubBlockNum() { return ascend_model::runningPlace().subBlocks; }
inline int64_t GetTaskRatio() { return GetSubBlockNum(); }
inline int64_t GetTaskRation() { return GetSubBlockNum(); }

template <uint8_t mode, pipe_t unit>
void CrossCoreSetFlag(uint16_t id, ASCEND_MODEL_SITE) {
  static_assert(mode <= 2, "CrossCoreSetFlag takes the modes 0, 1 and 2 on dav-2201");
  static_assert(unit != PIPE_S && unit != PIPE_ALL,
                "CrossCoreSetFlag takes neither PIPE_S nor PIPE_ALL");
  ascend_model::setCrossCoreFlag({"CrossCoreSetFlag", site}, mode, unit, id);
}

// On dav-2201 it holds up every unit, whatever its template arguments.
template <uint8_t mode = 0, pipe_t unit = PIPE_S>
void CrossCoreWaitFlag(uint16_t id, ASCEND_MODEL_SITE) {
  ascend_model::waitCrossCoreFlag({"CrossCoreWaitFlag", site}, id);
}

template <bool isAIVOnly = true>
void SyncAll(ASCEND_MODEL_SITE) {
  ascend_model::syncAll({"SyncAll", site}, isAIVOnly);
}

using ::GetSysWorkSpacePtr;
inline void SetSysWorkspace(uint8_t* workspace) { ascend_model::takeWorkspace(workspace); }
inline void SetSysWorkSpace(uint8_t* workspace) { SetSysWorkspace(workspace); }

inline uint8_t* GetUserWorkspace(uint8_t* workspace) {
  uint8_t* system = GetSysWorkSpacePtr();
  return (system ? system : workspace) + ascend_model::kSystemWorkspaceBytes;
}

}  // namespace AscendC
