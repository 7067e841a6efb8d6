// AMD's thread indices, barriers and cross-lane operations. These carry no mask: they act on the
// lanes that are active together.
#include "lanes.h"

namespace sim {

SIM_OPERATION("amdgcn.workitem.id.x", u32) { return sim_x(); }
SIM_OPERATION("amdgcn.workitem.id.y", u32) { return sim_y(); }
SIM_OPERATION("amdgcn.workitem.id.z", u32) { return sim_z(); }
SIM_OPERATION("amdgcn.workgroup.id.x", u32) { return sim_info()->index.x; }
SIM_OPERATION("amdgcn.workgroup.id.y", u32) { return sim_info()->index.y; }
SIM_OPERATION("amdgcn.workgroup.id.z", u32) { return sim_info()->index.z; }
SIM_OPERATION("amdgcn.implicitarg.ptr", const void*) { return sim_info()->implicit_arguments; }
SIM_OPERATION("amdgcn.dispatch.ptr", const void*) { return sim_info()->dispatch_packet; }
SIM_OPERATION("amdgcn.wavefrontsize", u32) { return sim_wave_size(); }
SIM_OPERATION("amdgcn.groupstaticsize", u32) { return sim_info()->static_shared_bytes; }
SIM_OPERATION("amdgcn.is.shared", bool, const void* pointer) { return is_shared(pointer); }
SIM_OPERATION("amdgcn.is.private", bool, const void* pointer) {
  return !is_shared(pointer) && !sim_is_global(pointer);
}

// The library's own version allows for ragged grids, which HIP never launches.
SIM_OPERATION("__ockl_get_local_size", u64, u32 axis) {
  const Dim3& block = sim_info()->block;
  return along(axis, block.x, block.y, block.z);
}
SIM_OPERATION("__ockl_get_num_groups", u64, u32 axis) {
  const Dim3& grid = sim_info()->grid;
  return along(axis, grid.x, grid.y, grid.z);
}

SIM_OPERATION("amdgcn.s.barrier", void) { sim_meet(Op::Barrier); }
SIM_OPERATION("amdgcn.wave.barrier", void) { sim_meet(Op::Sync); }
// Programs read hardware registers for the number of their compute unit. All blocks run on the
// first.
SIM_OPERATION("amdgcn.s.getreg", u32, u32) { return 0; }
SIM_OPERATION("amdgcn.s.memrealtime", u64) { return sim_clock(); }
SIM_OPERATION("amdgcn.s.memtime", u64) { return sim_clock(); }
SIM_OPERATION("amdgcn.s.sleep", void, u32) {}
SIM_OPERATION("amdgcn.s.waitcnt", void, u32) {}
SIM_OPERATION("amdgcn.sched.barrier", void, u32) {}
SIM_OPERATION("amdgcn.s.setprio", void, u16) {}

SIM_OPERATION("__ockl_grid_is_valid", u32) { return sim_info()->grid_workspace != nullptr; }
SIM_OPERATION("__ockl_grid_sync", void) {
  const BlockInfo* info = sim_info();
  if (!info->grid_workspace) sim_trap(sim_here(), sim_lane());
  sim_meet(Op::Barrier);
  if (sim_lane() == 0) {
    u32* arrivals = info->grid_workspace + 1;
    u32 blocks = info->grid.x * info->grid.y * info->grid.z;
    u32 round = __atomic_fetch_add(arrivals, 1, __ATOMIC_ACQ_REL) / blocks;
    while (__atomic_load_n(arrivals, __ATOMIC_ACQUIRE) / blocks == round) {
    }
  }
  sim_meet(Op::Barrier);
}

SIM_INLINE u32 count_below(u32 mask, u32 lanes) {
  if (mask == ~0u) return lanes;
  return __builtin_popcountl(mask & ((1ul << lanes) - 1));
}
// Written so that LLVM sees the two halves add up to the lane's number.
SIM_INLINE u32 lanes_past_32() { return lane_in_wave() % 32 * (lane_in_wave() / 32); }
SIM_OPERATION("amdgcn.mbcnt.lo", u32, u32 mask, u32 sum) {
  return sum + count_below(mask, lane_in_wave() - lanes_past_32());
}
SIM_OPERATION("amdgcn.mbcnt.hi", u32, u32 mask, u32 sum) {
  return sum + count_below(mask, lanes_past_32());
}

SIM_OPERATION("amdgcn.ballot.i32", u32, bool vote) { return ballot(vote); }
SIM_OPERATION("amdgcn.ballot.i64", u64, bool vote) { return ballot(vote); }

SIM_OPERATION("amdgcn.ds.bpermute", u32, u32 address, u32 value) {
  return gather(value, address / 4 % sim_wave_size(), 0);
}
SIM_OPERATION("amdgcn.ds.permute", u32, u32 address, u32 value) {
  const u64* sent = collect(u64(address / 4 % sim_wave_size()) << 32 | value);
  u32 received = 0;
  for (u64 lanes = group(); lanes; lanes &= lanes - 1) {
    u64 message = sent[__builtin_ctzl(lanes)];
    if (message >> 32 == lane_in_wave()) received = message;
  }
  return received;
}

SIM_OPERATION("amdgcn.ds.swizzle", u32, u32 value, u32 pattern) {
  u32 lane = lane_in_wave();
  if (pattern >= 0xc000) sim_unsupported(sim_here(), "ds_swizzle in rotate or FFT mode");
  if (pattern & 0x8000) return gather(value, (lane & ~3) | (pattern >> 2 * (lane & 3) & 3), 0);
  u32 source = (((lane & pattern) | pattern >> 5) ^ pattern >> 10) & 31;
  return gather(value, (lane & 32) | source, 0);
}

SIM_INLINE u64 read_first_lane(u64 value) {
  const u64* values = collect(value);
  return values[__builtin_ctzl(group())];
}
SIM_INLINE u64 read_lane(u64 value, u32 lane) { return collect(value)[lane % sim_wave_size()]; }

#define SIM_READ_LANES(suffix, Type, Bits)                               \
  SIM_OPERATION("amdgcn.readfirstlane." suffix, Type, Type value) {      \
    return bits_as<Type>(Bits(read_first_lane(bits_as<Bits>(value))));   \
  }                                                                      \
  SIM_OPERATION("amdgcn.readlane." suffix, Type, Type value, u32 lane) { \
    return bits_as<Type>(Bits(read_lane(bits_as<Bits>(value), lane)));   \
  }
SIM_READ_LANES("i32", u32, u32)
SIM_READ_LANES("i64", u64, u64)
SIM_READ_LANES("f32", float, u32)
SIM_READ_LANES("f64", double, u64)

// The lane that a data-parallel primitive reads. A row has 16 lanes.
SIM_INLINE u32 dpp_source(u32 control, u32 lane) {
  u32 row = lane & ~15, column = lane & 15, amount = control & 15;
  if (control < 0x100) return (lane & ~3) | (control >> 2 * (lane & 3) & 3);
  switch (control & ~15) {
    case 0x100:
      return column + amount < 16 ? lane + amount : kNoLane;
    case 0x110:
      return column >= amount ? lane - amount : kNoLane;
    case 0x120:
      return row | ((column - amount) & 15);
    case 0x150:
      return row | amount;
    case 0x160:
      return lane ^ amount;
  }
  switch (control) {
    case 0x130:
      return lane < 63 ? lane + 1 : kNoLane;
    case 0x134:
      return (lane + 1) & 63;
    case 0x138:
      return lane > 0 ? lane - 1 : kNoLane;
    case 0x13c:
      return (lane - 1) & 63;
    case 0x140:
      return lane ^ 15;
    case 0x141:
      return lane ^ 7;
    case 0x142:
      return row > 0 ? row - 1 : kNoLane;
    case 0x143:
      return lane >= 32 ? 31 : kNoLane;
  }
  sim_unsupported(sim_here(), "this DPP control");
}

SIM_INLINE u32 dpp(u32 old, u32 value, u32 control, u32 rows, u32 banks, bool zero_if_absent) {
  u32 lane = lane_in_wave();
  bool enabled = (rows >> lane / 16 & 1) && (banks >> lane % 16 / 4 & 1);
  u32 source = enabled ? dpp_source(control, lane) : kNoLane;
  return gather(value, source, enabled && zero_if_absent ? 0 : old);
}
SIM_OPERATION("amdgcn.update.dpp.i32", u32, u32 old, u32 value, u32 control, u32 rows, u32 banks,
              bool zero) {
  return dpp(old, value, control, rows, banks, zero);
}
SIM_OPERATION("amdgcn.update.dpp.i64", u64, u64 old, u64 value, u32 control, u32 rows, u32 banks,
              bool zero) {
  u64 low = dpp(old, value, control, rows, banks, zero);
  return low | u64(dpp(old >> 32, value >> 32, control, rows, banks, zero)) << 32;
}

SIM_INLINE u32 permute_rows(u32 old, u32 value, u32 low, u32 high, u32 other_row, bool zero) {
  u32 lane = lane_in_wave();
  u32 column = (u64(high) << 32 | low) >> 4 * (lane & 15) & 15;
  return gather(value, ((lane & ~15) ^ other_row) | column, zero ? 0 : old);
}
SIM_OPERATION("amdgcn.permlane16.i32", u32, u32 old, u32 value, u32 low, u32 high, bool,
              bool zero) {
  return permute_rows(old, value, low, high, 0, zero);
}
SIM_OPERATION("amdgcn.permlanex16.i32", u32, u32 old, u32 value, u32 low, u32 high, bool,
              bool zero) {
  return permute_rows(old, value, low, high, 16, zero);
}

}  // namespace sim
