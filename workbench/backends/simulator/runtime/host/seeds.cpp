// Under pinned conditions, what programs take their seeds from repeats. clock.cpp has the clocks.
#include <atomic>
#include <cstdlib>

#include "config.h"
#include "entropy.h"
#include "threads.h"

namespace sim {
namespace {

bool is_pinned() { return config().pinned; }

// Threads that share rand() get its numbers in no fixed order, so each has a sequence of its own.
bool has_own_sequence() { return host_thread_number() && is_pinned(); }
std::atomic<unsigned> shared_seed = 1;
unsigned& own_state() {
  static thread_local unsigned state = shared_seed + host_thread_number() * 0x9e3779b9;
  return state;
}

}  // namespace

// In the C library these two are random() and srandom().
REPLACE("rand", int, next_number, ()) {
  return has_own_sequence() ? rand_r(&own_state()) : random();
}
REPLACE("srand", void, seed_numbers, (unsigned seed)) {
  if (has_own_sequence())
    own_state() = seed;
  else
    srandom(shared_seed = seed);
}

}  // namespace sim
