// The process id and the entropy of a pinned run. The Ascend CPU model includes this too, since a
// port must get the seeds that its original got. One file of a program includes it, and defines
// `is_pinned`.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>

namespace sim {
namespace {

bool is_pinned();

// Above the greatest number that Linux gives a process, so that it never names another one.
constexpr pid_t kPinnedProcess = 4'242'424;

pid_t first_process;
[[gnu::constructor(101)]] void note_first_process() { first_process = syscall(SYS_getpid); }

long fill_with_entropy(void* buffer, size_t size, unsigned flags) {
  if (!is_pinned()) return syscall(SYS_getrandom, buffer, size, flags);
  static std::atomic<uint64_t> draws;
  for (size_t i = 0; i < size; i++) {
    uint64_t bits = ++draws * 0x9e3779b97f4a7c15;  // SplitMix64.
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    static_cast<uint8_t*>(buffer)[i] = bits >> 56;
  }
  return size;
}

}  // namespace

// Takes the place of the library's `symbol`, unless the program defines it. Shared libraries keep
// the real one: OpenMP's, for one, names its shared memory by the process.
#define REPLACE(symbol, result, name, parameters)                                  \
  [[gnu::weak, gnu::visibility("hidden")]] result name parameters __asm__(symbol); \
  result name parameters

REPLACE("getpid", pid_t, process_id, ()) {
  pid_t real = syscall(SYS_getpid);
  return real == first_process && is_pinned() ? kPinnedProcess : real;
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
REPLACE("_ZNSt13random_device9_M_getvalEv", uint32_t, random_device_value, (void*)) {
  uint32_t word;
  fill_with_entropy(&word, sizeof word, 0);
  return word;
}

}  // namespace sim
