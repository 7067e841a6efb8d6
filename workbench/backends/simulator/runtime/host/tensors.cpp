#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <span>
#include <utility>

#include "../checkers/definedness.h"
#include "../checkers/host_accesses.h"
#include "../tensor_calls.h"
#include "allocators.h"
#include "places.h"
#include "process.h"
#include "progress.h"
#include "results.h"
#include "streams.h"
#include "trace.h"
#include "transfers.h"

extern "C" [[gnu::visibility("hidden")]] void (*__fini_array_start[])(), (*__fini_array_end[])();

namespace sim {
namespace {

// The bytes of a tensor, as runs without gaps.
class Runs {
 public:
  explicit Runs(const TensorUse& use) : start_(use.start), width_(use.element_bytes) {
    for (i64 i = 0; i < use.dimensions; i++)
      if (use.sizes[i] > 1 && use.strides[i])
        steps_.emplace_back(use.strides[i] * use.element_bytes, use.sizes[i]);
    std::ranges::sort(steps_);
    while (!steps_.empty() && steps_[0].first <= width_) {
      width_ += steps_[0].first * (steps_[0].second - 1);
      steps_.erase(steps_.begin());
    }
  }

  bool is_dense() const { return steps_.empty(); }

  u64 span() const {
    u64 bytes = width_;
    for (auto [stride, count] : steps_) bytes += stride * (count - 1);
    return bytes;
  }

  void each(const auto& visit) const { walk(start_, steps_.size(), visit); }

 private:
  void walk(const char* start, u64 depth, const auto& visit) const {
    if (!depth) return visit(start, width_);
    auto [stride, count] = steps_[depth - 1];
    for (u64 i = 0; i < count; i++) walk(start + i * stride, depth - 1, visit);
  }

  const char* start_;
  u64 width_;
  std::vector<std::pair<u64, u64>> steps_;
};

// Null for memory that the library has only been lent, such as a part of the host's.
Allocation* allocation_of(const TensorUse& use, const Runs& runs) {
  Allocation* allocation = find_allocation(use.start);
  return allocation && allocation->holds(use.start, runs.span()) ? allocation : nullptr;
}

// An operator may never use an element that nothing has written, just as the host may not.
void check_read(Allocation& allocation, const TensorUse& use, const Runs& runs) {
  const u16* marks = shadow_of(use.start, runs.span());
  if (marks && !std::all_of(marks, marks + runs.span(), is_defined))
    runs.each([](const char* start, u64 size) { note_copy(nullptr, start, size); });
  allocation.undefined_in = 0;
}

void add_touches(std::vector<Touch>& touches, const TensorUse& use, const Runs& runs) {
  const bool writes = use.mode >= TensorUse::Overwrites;
  if (!config().checks_all)
    return touches.push_back({use.start, runs.span(), writes, false, runs.is_dense(), nullptr});
  runs.each([&](const char* start, u64 size) { add_rows(touches, start, {size}, writes); });
}

thread_local std::optional<Progress> operator_progress;

}  // namespace

void* sim_allocate_tensor(u64 size, bool is_pinned) {
  RuntimeLock lock;
  void* start = nullptr;
  allocate_now(&start, size, is_pinned ? Space::Pinned : Space::Device);
  return start;
}

void sim_free_tensor(void* start) {
  RuntimeLock lock;
  run_held(everything());
  if (Allocation* allocation = find_allocation(start))
    hide_from_host(*allocation), release(*allocation);
}

bool sim_is_pinned(const void* address) {
  RuntimeLock lock;
  const Allocation* allocation = find_allocation(address);
  return allocation && !allocation->is_on_device();
}

int sim_begin_operator(const TensorUse* uses, i64 count) {
  RuntimeLock lock;
  run_held(everything());
  operator_progress.emplace();
  if (Status fault = learn_of_device_fault()) return fault;
  for (const TensorUse& use : std::span(uses, count)) {
    const Runs runs(use);
    Allocation* allocation = allocation_of(use, runs);
    if (!allocation || use.mode == TensorUse::Overwrites) continue;
    if (use.mode == TensorUse::Reads) check_read(*allocation, use, runs);
    record_tensor(*allocation, use.start, runs.span(), use.element_type);
  }
  return kSuccess;
}

int sim_end_operator(const char* name, const TensorUse* uses, i64 count, void* stream, bool waits) {
  if (operator_progress && operator_progress->is_due())
    Progress::tell(format("%s, after %lu launches", name, launch_count()));
  return api_call([&] {
    std::vector<Touch> touches;
    for (const TensorUse& use : std::span(uses, count)) {
      const Runs runs(use);
      if (!allocation_of(use, runs)) continue;
      if (use.mode >= TensorUse::Overwrites)
        runs.each([](const char* start, u64 size) { mark_written(start, size, kHostWriter); });
      add_touches(touches, use, runs);
    }
    Status status = submit(stream, {Work::Copy, name, [touches] { return touches; }});
    return status || !waits ? status : wait_for_own_work(stream);
  });
}

int sim_copy_tensor(void* to, const void* from, u64 size, void* stream) {
  return api_call([&] { return Copy{to, from, {size}, kDeviceToDevice}.later(stream); });
}

const char* sim_take_error() {
  static thread_local std::string error;
  RuntimeLock lock;
  error = take_error_line();
  if (!error.empty()) clear_errors(), report_anew();
  return error.empty() || config().can_repeat ? nullptr : error.c_str();
}

void sim_note_unsupported(const char* what) { Event("unsupported").text("what", what).write(); }

void sim_note_caller(const char* caller) {
  follow_device_memory();
  Event("caller").text("name", caller).write();
}

void sim_restart_trace() {
  const std::string parent = config().folder;
  read_config_again();
  continue_trace_of(parent);
}

void sim_end_process(int status) {
  for (auto* finish = __fini_array_end; finish != __fini_array_start;) (*--finish)();
  fflush(nullptr);
  _exit(status);
}

}  // namespace sim
