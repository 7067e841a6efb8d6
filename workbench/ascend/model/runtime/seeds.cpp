// While a port is verified, the usual sources of seeds give what they give the simulated original.
// The numbers are those of simulate/runtime/host/seeds.cpp and clock.cpp.
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <ctime>

namespace {

bool isPinned() {
  static const bool pinned = getenv("ASCEND_MODEL_PINNED");
  return pinned;
}

constexpr pid_t kPinnedProcess = 4'242'424;

pid_t firstProcess;
[[gnu::constructor(101)]] void noteFirstProcess() { firstProcess = syscall(SYS_getpid); }

}  // namespace

extern "C" {

[[gnu::weak]] time_t time(time_t* result) noexcept {
  static std::atomic<time_t> pinned = 1'700'000'000;
  timeval now;
  gettimeofday(&now, nullptr);
  const time_t seconds = isPinned() ? pinned++ : now.tv_sec;
  return result ? *result = seconds : seconds;
}

// Takes the place of the library's `symbol`, unless the program defines it.
#define REPLACE(symbol, result, name, parameters)                                  \
  [[gnu::weak, gnu::visibility("hidden")]] result name parameters __asm__(symbol); \
  result name parameters

REPLACE("getpid", pid_t, processId, ()) {
  const pid_t real = syscall(SYS_getpid);
  return real == firstProcess && isPinned() ? kPinnedProcess : real;
}

REPLACE("kill", int, sendSignal, (pid_t process, int signal)) {
  return syscall(SYS_kill, process == kPinnedProcess ? firstProcess : process, signal);
}

REPLACE("getrandom", long, randomBytes, (void* buffer, size_t size, unsigned flags)) {
  if (!isPinned()) return syscall(SYS_getrandom, buffer, size, flags);
  static std::atomic<uint64_t> draws;
  for (size_t i = 0; i < size; i++) {
    uint64_t bits = ++draws * 0x9e3779b97f4a7c15;  // SplitMix64.
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    static_cast<uint8_t*>(buffer)[i] = bits >> 56;
  }
  return size;
}

REPLACE("getentropy", int, entropy, (void* buffer, size_t size)) {
  return randomBytes(buffer, size, 0) < 0 ? -1 : 0;
}

REPLACE("_ZNSt13random_device9_M_getvalEv", unsigned, drawRandom, (void*)) {
  unsigned value;
  randomBytes(&value, sizeof value, 0);
  return value;
}
}
