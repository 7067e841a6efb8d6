// PTX's special registers, barriers and warp instructions.
#include "ptx.h"

namespace sim::ptx {

#define SIM_REGISTER(name, expression) \
  SIM_OPERATION("ptx.register." name, u64) { return expression; }
#define SIM_REGISTERS(name, vector) \
  SIM_REGISTER(name ".x", vector.x) \
  SIM_REGISTER(name ".y", vector.y) SIM_REGISTER(name ".z", vector.z)
SIM_REGISTER("tid.x", sim_x())
SIM_REGISTER("tid.y", sim_y())
SIM_REGISTER("tid.z", sim_z())
SIM_REGISTERS("ntid", sim_info()->block)
SIM_REGISTERS("ctaid", sim_info()->index)
SIM_REGISTERS("nctaid", sim_info()->grid)
SIM_REGISTER("laneid", lane_in_wave())
SIM_REGISTER("warpid", sim_lane() / 32)
SIM_REGISTER("nwarpid", 64)
SIM_REGISTER("warpsize", 32)
SIM_REGISTER("smid", 0)
SIM_REGISTER("nsmid", 1)
SIM_REGISTER("lanemask_eq", 1u << lane_in_wave())
SIM_REGISTER("lanemask_lt", (1u << lane_in_wave()) - 1)
SIM_REGISTER("lanemask_le", (2u << lane_in_wave()) - 1)
SIM_REGISTER("lanemask_ge", ~0u << lane_in_wave())
SIM_REGISTER("lanemask_gt", ~1u << lane_in_wave())
SIM_REGISTER("clock", u32(sim_clock()))
SIM_REGISTER("clock64", sim_clock())
SIM_REGISTER("globaltimer", sim_clock())
SIM_REGISTER("dynamic_smem_size", sim_info()->dynamic_shared_bytes)
SIM_REGISTER("total_smem_size", sim_info()->static_shared_bytes + sim_info()->dynamic_shared_bytes)
SIM_REGISTER("reserved_smem_offset_1", u32(u64(sim_shared()) + kSharedBytes - kReservedSharedBytes))
// Cooperative groups find the grid's barrier through these two.
SIM_REGISTER("envreg1", u64(sim_info()->grid_workspace) >> 32)
SIM_REGISTER("envreg2", u32(u64(sim_info()->grid_workspace)))

// The forms with no .sync have no mask operand, and so wait for no lane.
SIM_PTX("shfl") {
  u32 lane = lane_in_wave(), segment = c >> 8 & 31, amount = b & 31;
  i32 first = lane & segment, bound = first | (c & 31 & ~segment);
  i32 source = m.word == k_up     ? lane - amount
               : m.word == k_down ? lane + amount
               : m.word == k_bfly ? lane ^ amount
                                  : first | (amount & ~segment);
  bool in_range = m.word == k_up ? source >= bound : source <= bound;
  wait_for(d);
  return gather(a, in_range ? source : lane, 0) | u64(in_range) << kSecondResultBit;
}

SIM_PTX("vote") {
  wait_for(b);
  u64 votes = ballot(a), lanes = group();
  if (m.word == k_ballot) return votes;
  return m.word == k_any ? votes != 0 : votes == lanes || (m.word == k_uni && votes == 0);
}

SIM_PTX("activemask") {
  wait_for(0);
  return ballot(true);
}

SIM_PTX("elect") {
  wait_for(a);
  u64 leader = __builtin_ctzl(ballot(true));
  return leader | u64(leader == lane_in_wave()) << kSecondResultBit;
}

SIM_PTX("match") {
  wait_for(b);
  u64 own = integer(a, m.type), same = 0;
  const u64* values = collect(own);
  for (u64 lanes = group(); lanes; lanes &= lanes - 1)
    if (values[__builtin_ctzl(lanes)] == own) same |= lanes & -lanes;
  if (m.word == k_any) return same;
  return same == group() ? u32(b) | 1ul << kSecondResultBit : 0;
}

SIM_PTX("redux") {
  wait_for(b);
  const u64* values = collect(integer(a, m.type));
  u64 lanes = group();
  i64 result = values[__builtin_ctzl(lanes)];
  while (lanes &= lanes - 1) {
    i64 value = values[__builtin_ctzl(lanes)];
    switch (m.word) {
      case k_add:
        result += value;
        break;
      case k_and:
        result &= value;
        break;
      case k_or:
        result |= value;
        break;
      case k_xor:
        result ^= value;
        break;
      default:
        result = (value < result) == (m.word == k_min) ? value : result;
    }
  }
  return result;
}

SIM_INLINE void name_barrier(u32 barrier, u32 threads, bool vote) {
  Exchange* exchange = sim_exchange();
  exchange->source[sim_lane()] = barrier % 16;
  exchange->mask[sim_lane()] = threads;
  exchange->value[sim_lane()] = vote;
}

SIM_PTX("bar") {
  if (m.word == k_warp) {
    wait_for(a);
    sim_meet(Op::Sync);
  } else if (m.word == k_arrive) {
    name_barrier(a, b, false);
    sim_meet(Op::Arrive);
  } else if (m.word != k_red && u32(a) == 0 && u32(b) == 0) {
    sim_meet(Op::Barrier);
  } else {
    name_barrier(a, b, m.second_word == k_and ? !c : c);
    sim_meet(Op::CountingBarrier);
  }
  if (m.word != k_red) return 0;
  u32 count = sim_exchange()->result[sim_lane()];
  return m.second_word == k_popc ? count : (count != 0) == (m.second_word == k_or);
}

SIM_PTX("trap") { sim_trap(sim_here(), sim_lane()); }

// An address in shared memory may have been cut to 32 bits.
SIM_OPERATION("ptx.shared_address", char*, u64 address) {
  return sim_shared() + i32(address - u64(sim_shared()));
}

SIM_PTX("isspacep") {
  bool shared = is_shared(reinterpret_cast<void*>(a));
  bool global = sim_is_global(reinterpret_cast<void*>(a));
  return m.has(kShared) ? shared : m.has(kGlobal) ? global : m.has(kLocal) && !shared && !global;
}

}  // namespace sim::ptx
