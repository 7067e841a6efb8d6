// The calls that CUDA's device runtime makes into the host runtime. Each acts for one lane of the
// running block, and gives a cudaError_t.
#pragma once

#include "abi.h"

namespace sim {

// What device code has in place of a kernel's address. See retarget/kernel_handles.cpp.
struct KernelHandle {
  u64 unit;
  const char* symbol;
};

extern "C" {
i32 sim_child_launch(const Location* where, u32 lane, const KernelHandle* kernel,
                     const char* arguments, const Dim3* grid, const Dim3* block, u32 shared_bytes,
                     void* stream);
i32 sim_child_copy(u32 lane, void* to, const void* from, u64 size, i32 kind, void* stream);
i32 sim_child_fill(u32 lane, void* to, i32 byte, u64 size, void* stream);
// Makes `status` the lane's last error, unless it is a success.
i32 sim_note_error(u32 lane, i32 status);
i32 sim_last_error(u32 lane, u32 clears);
}

// False if there is no such handle. Only CUDA's side has it.
extern "C" bool sim_set_condition(u64 handle, u32 value);

}  // namespace sim
