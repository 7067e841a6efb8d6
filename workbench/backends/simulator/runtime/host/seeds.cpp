// Under pinned conditions, what programs take their seeds from repeats. clock.cpp has the clocks.
#include <atomic>
#include <cstdlib>

#include "config.h"
#include "entropy.h"
#include "later_processes.h"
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

// A program that starts itself again knows those processes by their true ids.
[[gnu::constructor(103)]] void note_first_of_run() {
  if (first_of_run()) first_process = first_of_run();
}

}  // namespace

REPLACE("getppid", pid_t, parent_id, ()) {
  pid_t real = syscall(SYS_getppid);
  return real == first_process && is_pinned() ? kPinnedProcess : real;
}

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
