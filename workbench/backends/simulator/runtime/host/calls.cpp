#include "calls.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <mutex>
#include <utility>

#include "../checkers/host_accesses.h"
#include "threads.h"
#include "trace.h"

namespace sim {
namespace {

struct Mutex : std::mutex {};
std::atomic<u32> wakings = 0;
thread_local u32 lock_depth = 0;
thread_local bool in_runtime = false;
thread_local DefaultStream own_default = DefaultStream::Legacy;

Status fault = kSuccess;
bool fault_is_known = false;

Status refuse_in_callback() {
  report_at("call-in-callback", here(), running_callback()->place,
            "the host callback that was added at {other} calls the runtime; CUDA refuses that, "
            "and ROCm can deadlock");
  return config().device.is_nvidia ? kNotPermitted : kUnknown;
}

}  // namespace

RuntimeLock::RuntimeLock() : was_in_runtime_(std::exchange(in_runtime, true)) {
  if (!lock_depth++) forever<Mutex>().lock();
}

RuntimeLock::~RuntimeLock() {
  if (!--lock_depth) forever<Mutex>().unlock();
  in_runtime = was_in_runtime_;
}

// The library's timed waits would read the program's clock, which may be a virtual one.
bool RuntimeLock::sleep(u32 milliseconds) {
  u32 seen = wakings;
  timespec limit{milliseconds / 1000, milliseconds % 1000 * 1'000'000l};
  forever<Mutex>().unlock();
  bool is_late =
      syscall(SYS_futex, &wakings, FUTEX_WAIT_PRIVATE, seen, &limit) && errno == ETIMEDOUT;
  forever<Mutex>().lock();
  return !is_late;
}

void RuntimeLock::wake() {
  wakings++;
  syscall(SYS_futex, &wakings, FUTEX_WAKE_PRIVATE, INT_MAX);
}

bool is_in_runtime() { return in_runtime; }
void set_in_runtime(bool is_inside) { in_runtime = is_inside; }

DefaultStream default_stream() { return own_default; }

Status api_call(const std::function<Status()>& body, DefaultStream meaning) {
  RuntimeLock lock;
  if (lock_depth == 1) own_default = meaning;
  Status status = running_callback() ? refuse_in_callback() : fault_is_known ? fault : body();
  forget_known_sizes();
  if (status && status != kNotReady) last_error() = status;
  return status;
}

Status refuse(Status status, const std::string& reason) {
  report("failed-call", Severity::Warning, nullptr,
         format("the call fails on %s with error %d: %s", config().device.arch.c_str(), status,
                reason.c_str()));
  return status;
}

void set_device_fault(Status status) { fault = status; }
Status device_fault() { return fault; }

Status learn_of_device_fault() {
  fault_is_known = fault;
  return fault;
}

void clear_errors() {
  fault_is_known = false;
  fault = last_error() = kSuccess;
}

Status& last_error() {
  static thread_local Status status = kSuccess;
  if (fault_is_known) status = fault;
  return status;
}

}  // namespace sim
