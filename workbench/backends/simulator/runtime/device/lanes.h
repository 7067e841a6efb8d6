// How device code meets the other lanes. This folder is compiled to bitcode and inlined into
// kernels. A function whose assembler name is that of a GPU operation takes its place.
#pragma once

#include "../services.h"

namespace sim {

// The retargeter replaces these three.
extern "C" void sim_meet(Op op);
extern "C" const Location* sim_here();
extern "C" [[gnu::const]] u32 sim_wave_size();

#define SIM_JOIN_NAME(a, b) a##b
#define SIM_NAME(a, b) SIM_JOIN_NAME(a, b)
#define SIM_DEFINE(name, symbol, result, ...) \
  result name(__VA_ARGS__) __asm__(symbol);   \
  result name(__VA_ARGS__)
// Defines the function that device code knows as `symbol`.
#define SIM_OPERATION(symbol, result, ...) \
  SIM_DEFINE(SIM_NAME(operation_, __COUNTER__), symbol, result, __VA_ARGS__)
#define SIM_INLINE [[gnu::always_inline]] static inline

template <typename To, typename From>
SIM_INLINE To bits_as(From value) {
  return __builtin_bit_cast(To, value);
}

SIM_INLINE u32 lane_in_wave() { return sim_lane() & (sim_wave_size() - 1); }

// On NVIDIA targets, the lanes that the next operation waits for. With 0, it waits for none.
SIM_INLINE void wait_for(u32 mask) { sim_exchange()->mask[sim_lane()] = mask; }

SIM_INLINE u32 gather(u32 value, u32 source, u32 otherwise) {
  Exchange* exchange = sim_exchange();
  exchange->value[sim_lane()] = value;
  exchange->source[sim_lane()] = source;
  exchange->result[sim_lane()] = otherwise;
  sim_meet(Op::Gather);
  return exchange->result[sim_lane()];
}

SIM_INLINE u64 ballot(bool vote) {
  sim_exchange()->value[sim_lane()] = vote;
  sim_meet(Op::Ballot);
  return sim_exchange()->collected[sim_lane()];
}

// Returns the values of the whole wave, good for the lanes in `group()` until the next meeting.
SIM_INLINE const u64* collect(u64 value) {
  sim_exchange()->wide[sim_lane()] = value;
  sim_meet(Op::Collect);
  return sim_exchange()->collected + (sim_lane() - lane_in_wave());
}

// The lanes that took part in the last ballot or collect.
SIM_INLINE u64 group() { return sim_exchange()->group[sim_lane()]; }

SIM_INLINE u32 along(u32 axis, u32 x, u32 y, u32 z) { return axis == 0 ? x : axis == 1 ? y : z; }

SIM_INLINE bool is_shared(const void* pointer) {
  return u64(static_cast<const char*>(pointer) - sim_shared()) < kSharedBytes;
}

}  // namespace sim
