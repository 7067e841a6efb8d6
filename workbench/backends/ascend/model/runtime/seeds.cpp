// While a port is verified, the usual sources of seeds give what they give the simulated original.
#include <sys/time.h>

#include <atomic>
#include <cstdlib>
#include <ctime>

#include "../../../simulator/runtime/host/entropy.h"

namespace sim {
namespace {

bool is_pinned() {
  static const bool pinned = getenv("ASCEND_MODEL_PINNED");
  return pinned;
}

}  // namespace
}  // namespace sim

extern "C" [[gnu::weak]] time_t time(time_t* result) noexcept {
  static std::atomic<time_t> pinned = 1'700'000'000;
  timeval now;
  gettimeofday(&now, nullptr);
  const time_t seconds = sim::is_pinned() ? pinned++ : now.tv_sec;
  return result ? *result = seconds : seconds;
}
