// Under pinned conditions, what programs take their seeds from repeats. clock.cpp has the clocks.
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>

#include "config.h"
#include "threads.h"

namespace sim {
namespace {

// Above the greatest number that Linux gives a process, so that it never names another one.
constexpr pid_t kPinnedProcess = 4'242'424;

pid_t first_process;
[[gnu::constructor(101)]] void note_first_process() { first_process = syscall(SYS_getpid); }

long fill_with_entropy(void* buffer, size_t size, unsigned flags) {
  if (!config().pinned) return syscall(SYS_getrandom, buffer, size, flags);
  static std::atomic<u64> draws;
  for (size_t i = 0; i < size; i++) {
    u64 bits = ++draws * 0x9e3779b97f4a7c15;  // SplitMix64.
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    static_cast<u8*>(buffer)[i] = bits >> 56;
  }
  return size;
}

// Threads that share rand() get its numbers in no fixed order, so each has a sequence of its own.
bool has_own_sequence() { return host_thread_number() && config().pinned; }
std::atomic<unsigned> shared_seed = 1;
unsigned& own_state() {
  static thread_local unsigned state = shared_seed + host_thread_number() * 0x9e3779b9;
  return state;
}

}  // namespace

// Takes the place of the library's `symbol`, unless the program defines it. Shared libraries keep
// the real one: OpenMP's, for one, names its shared memory by the process.
#define REPLACE(symbol, result, name, parameters)                                  \
  [[gnu::weak, gnu::visibility("hidden")]] result name parameters __asm__(symbol); \
  result name parameters

REPLACE("getpid", pid_t, process_id, ()) {
  pid_t real = syscall(SYS_getpid);
  return real == first_process && config().pinned ? kPinnedProcess : real;
}
REPLACE("kill", int, send_signal, (pid_t process, int signal)) {
  return syscall(SYS_kill, process == kPinnedProcess ? first_process : process, signal);
}

REPLACE("getrandom", long, random_bytes, (void* buffer, size_t size, unsigned flags)) {
  return fill_with_entropy(buffer, size, flags);
}
REPLACE("getentropy", int, entropy, (void* buffer, size_t size)) {
  return fill_with_entropy(buffer, size, 0) < 0 ? -1 : 0;
}
REPLACE("_ZNSt13random_device9_M_getvalEv", u32, random_device_value, (void*)) {
  u32 word;
  fill_with_entropy(&word, sizeof word, 0);
  return word;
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
