#include "faults.h"

#include <execinfo.h>
#include <setjmp.h>
#include <signal.h>

#include <atomic>
#include <cstring>
#include <utility>

#include "../checkers/reports.h"
#include "../services.h"
#include "block.h"
#include "print.h"
#include "trace.h"

namespace sim {
namespace {

thread_local sigjmp_buf *escape, *trial;
thread_local ucontext_t* interrupted;

void use_signal_stack() {
  constexpr u64 kBytes = 256 << 10;
  static thread_local stack_t stack{};
  if (stack.ss_sp) return;
  stack = {reserve(kBytes), 0, kBytes};
  sigaltstack(&stack, nullptr);
}

[[noreturn]] void device_signal(const siginfo_t& info, const ucontext_t& context) {
  const void* address = info.si_addr;
  const Block& block = *running.block;
  const Kernel& kernel = *block.launch->kernel;
  std::string place =
      format("kernel %s, block %s", kernel.name, describe(block.info.index).c_str());
  u64 below_stack = context.uc_mcontext.gregs[REG_RSP] + kPageBytes - u64(address);
  if (below_stack < 2 * kPageBytes)
    raise_device_fault(kIllegalAddress, "stack-overflow", kernel.where,
                       place + " overflowed its stack; look for endless recursion");
  raise_device_fault(
      kIllegalAddress, "illegal-address", kernel.where,
      place + (info.si_code == SI_KERNEL ? " used an illegal address"
                                         : format(" used the illegal address %p", address)));
}

void on_signal(int number, siginfo_t* info, void* context) {
  if (trial) siglongjmp(*trial, 1);
  interrupted = static_cast<ucontext_t*>(context);
  if (escape) device_signal(*info, *interrupted);
  faulting_instruction = interrupted->uc_mcontext.gregs[REG_RIP];
  signal(number, SIG_DFL);
  report("crash", Severity::Error, nullptr,
         format("host code crashed here: %s", strsignal(number)));
  raise(number);
}

// A kernel that overruns an array of its own must not reach the frames that a fault returns to.
[[gnu::noinline]] void run_below_a_gap(const std::function<void()>& body) {
  char gap[256 << 10];
  body();
  asm volatile("" : : "r"(gap) : "memory");
}

[[gnu::constructor(105)]] void handle_signals() {
  void* frame;
  backtrace(&frame, 1);  // Its first call loads a library, which a handler must not do.
  use_signal_stack();
  struct sigaction action{};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  for (int number : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigaction(number, &action, nullptr);
}

}  // namespace

Status catch_device_faults(const std::function<void()>& body) {
  use_signal_stack();
  sigjmp_buf here;
  int status = sigsetjmp(here, 0);
  if (status == 0) {
    escape = &here;
    run_below_a_gap(body);
  }
  escape = nullptr;
  return Status(status);
}

bool runs_without_fault(void (*body)(const void*), const void* argument) {
  sigjmp_buf here;
  if (sigsetjmp(here, 0)) {
    trial = nullptr;
    return false;
  }
  trial = &here;
  body(argument);
  trial = nullptr;
  return true;
}

void raise_device_fault(Status status, const char* rule, const Location* where,
                        const std::string& message) {
  static std::atomic<u64> reported_for = 0;
  if (reported_for.exchange(launch_count()) != launch_count())
    report_in_kernel(rule, Severity::Error, where, message);
  leave_kernel(status);
}

void leave_kernel(Status status) { siglongjmp(*std::exchange(escape, nullptr), status); }

bool is_on_device_stack(const void* address) {
  return address > __builtin_frame_address(0) && address < escape;
}

void sim_trap(const Location* where, u32 lane) {
  std::string message = running.block->describe(lane) + " trapped";
  if (strstr(where->inside, "warp_sync_functions"))
    message += format(
        ": HIP checks that the mask of a _sync function names exactly the active lanes of the "
        "%u-lane wavefront, and this one does not; the logical-warps rule keeps CUDA's meaning",
        running.block->wave_size);
  raise_device_fault(kLaunchFailure, "trap", where, message);
}

void sim_missing_return(const Location* where, u32 lane) {
  raise_device_fault(kLaunchFailure, "trap", where,
                     running.block->describe(lane) +
                         " reached the end of a function that returns no value; HIP's compiler "
                         "deletes that path, so return one");
}

void sim_assert_failed(const Location* where, u32 lane, const char* condition, const char* file,
                       u32 line, const char* function) {
  const Block& block = *running.block;
  Dim3 b = block.info.index, t = block.thread_index(lane);
  bool is_nvidia = config().device.is_nvidia;
  print_from_device(
      lane, true,
      is_nvidia
          ? format("%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n",
                   file, line, function, b.x, b.y, b.z, t.x, t.y, t.z, condition)
          : format("%s:%u: %s: Device-side assertion `%s' failed.\n", file, line, function,
                   condition));
  raise_device_fault(
      is_nvidia ? kAssert : kLaunchFailure, "assert", where,
      format("the assertion `%s` failed in %s", condition, block.describe(lane).c_str()));
}

void sim_unsupported(const Location* where, const char* what) { unsupported(what, where); }

void sim_divided_by_zero(const Location* where, u32 lane) {
  if (is_first_report("division-by-zero", where))
    report("division-by-zero", Severity::Warning, where,
           running.block->describe(lane) +
               " divides an integer by zero; the simulator gives all ones, as NVIDIA does, and an "
               "AMD GPU may not");
}

}  // namespace sim
