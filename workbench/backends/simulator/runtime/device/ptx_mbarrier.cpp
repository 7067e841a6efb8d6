// PTX's barriers in shared memory, behind cuda::barrier. Their layout is the simulator's own.
#include "ptx.h"

namespace sim::ptx {

struct Barrier {
  u64 pending : 31, expected : 31, unused : 1, phase : 1;
};

// A block stays on one thread. The accesses are atomic so that a loop over them counts as polling.
SIM_PTX("mbarrier") {
  u64* word = reinterpret_cast<u64*>(a);
  if (m.word == k_inval) return 0;
  if (m.word == k_init) {
    __atomic_store_n(word, bits_as<u64>(Barrier{u32(b), u32(b), 0, 0}), __ATOMIC_RELAXED);
    return 0;
  }
  auto before = bits_as<Barrier>(__atomic_load_n(word, __ATOMIC_ACQUIRE));
  if (m.word == k_test_wait || m.word == k_try_wait)
    return before.phase != (m.second_word == k_parity ? b & 1 : bits_as<Barrier>(b).phase);
  if (m.word != k_arrive && m.word != k_arrive_drop)
    sim_unsupported(sim_here(), "this mbarrier instruction");
  Barrier after = before;
  u32 count = u32(b) ? u32(b) : 1;
  if (m.word == k_arrive_drop) after.expected -= count;
  if ((after.pending -= count) == 0) after.pending = after.expected, after.phase ^= 1;
  __atomic_store_n(word, bits_as<u64>(after), __ATOMIC_RELEASE);
  return bits_as<u64>(before);
}

}  // namespace sim::ptx
