#include "ordering.h"

#include "report.h"

namespace ascend_model {

void join(Clock& clock, const Clock& other) {
  for (int unit = 0; unit < kUnits; ++unit) clock[unit] = std::max(clock[unit], other[unit]);
}

const char* unitName(pipe_t unit) {
  static const char* const names[] = {"S", "V", "MTE2", "MTE3", "MTE1", "M", "FIX"};
  return names[unit];
}

Step Ordering::issue(const Call& call, pipe_t unit) {
  join(known_[unit], known_[PIPE_S]);                      // The scalar unit issues every call.
  if (unit == PIPE_V) known_[unit][unit] = issued_[unit];  // The compiler orders V with V.
  return {call, unit, ++issued_[unit]};
}

Clock Ordering::signal(pipe_t unit) const {
  Clock clock = known_[unit];
  join(clock, known_[PIPE_S]);
  clock[unit] = issued_[unit];
  clock[PIPE_S] = issued_[PIPE_S];
  return clock;
}

void Ordering::wait(pipe_t unit, const Clock& clock) { join(known_[unit], clock); }

void Ordering::barrier(pipe_t unit) {
  if (unit == PIPE_ALL) {
    known_.fill(issued_);
  } else {
    wait(unit, signal(unit));
  }
}

void Ordering::read(History& history, const Step& step, int64_t begin, int64_t end) {
  history.writes.forEach(begin, end, [&](int64_t, int64_t, const Step& earlier) {
    require(earlier, "writing", step, "reads");
  });
  if (step.unit != PIPE_S) history.reads[step.unit].assign(begin, end, step);
}

void Ordering::write(History& history, const Step& step, int64_t begin, int64_t end) {
  history.writes.forEach(begin, end, [&](int64_t, int64_t, const Step& earlier) {
    require(earlier, "writing", step, "overwrites");
  });
  for (const auto& reads : history.reads) {
    reads.forEach(begin, end, [&](int64_t, int64_t, const Step& earlier) {
      require(earlier, "reading", step, "overwrites");
    });
  }
  if (step.unit != PIPE_S) history.writes.assign(begin, end, step);
}

void Ordering::require(const Step& earlier, const char* did, const Step& step, const char* does) {
  if (earlier == step || known_[step.unit][earlier.unit] >= earlier.tick) return;
  if (step.unit == PIPE_S) return wait(PIPE_S, signal(earlier.unit));  // The compiler adds this.
  const char *first = unitName(earlier.unit), *second = unitName(step.unit);
  const std::string remedy =
      earlier.unit == step.unit
          ? format("put PipeBarrier<PIPE_%s>() between them", first)
          : format(
                "pass the tensor through a queue (EnQue, DeQue), or put SetFlag and "
                "WaitFlag<HardEvent::%s_%s>, or PipeBarrier<PIPE_ALL>(), between them",
                first, second);
  fail(step.call, "missing-barrier", "(unit %s) %s data that %s (unit %s) may still be %s; %s",
       second, does, describe(earlier.call, step.call).c_str(), first, did, remedy.c_str());
}

}  // namespace ascend_model
