// While a port is verified, the usual sources of seeds give what they give the simulated original.
#include <sys/random.h>
#include <sys/time.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <ctime>

namespace {

bool isPinned() {
  static const bool pinned = getenv("ASCEND_MODEL_PINNED");
  return pinned;
}

}  // namespace

extern "C" {

[[gnu::weak]] time_t time(time_t* result) noexcept {
  static std::atomic<time_t> pinned = 1'700'000'000;
  timeval now;
  gettimeofday(&now, nullptr);
  const time_t seconds = isPinned() ? pinned++ : now.tv_sec;
  return result ? *result = seconds : seconds;
}

// std::random_device's source.
[[gnu::weak]] unsigned drawRandom(void*) __asm__("_ZNSt13random_device9_M_getvalEv");
unsigned drawRandom(void*) {
  static std::atomic<unsigned> draws;
  unsigned value = ++draws * 2654435761u;
  if (!isPinned()) getentropy(&value, sizeof value);
  return value;
}
}
