// The program's own host threads, which run in no fixed order, and what each knows to be done.
#pragma once

#include <functional>
#include <optional>

#include "order.h"
#include "places.h"

namespace sim {

// From 1, in the order in which the program made them. 0 for its first thread and for ours.
u32 host_thread_number();

// Whether the program has ever had another thread, or a callback.
bool has_other_threads();

// The work that this thread has waited for. Only under the runtime's lock.
Clock& host_clock();

// This thread may have met others, through a lock or an atomic. It tells them what it knows, or
// learns what any has told. Both take the runtime's lock, if there is anything to do.
void tell_other_threads();
void hear_other_threads();

// The host callback that a thread runs.
struct Callback {
  Moment moment;
  Place place;
  std::function<void()> on_meeting;  // From then on it may be waiting for the host.
};
Callback* running_callback();

// Runs `body` as the program's code, on a new thread that knows `clock`, and then `finish` as the
// runtime's. Only under the runtime's lock.
void start_callback(Callback callback, Clock clock, std::function<void()> body,
                    std::function<void()> finish);

}  // namespace sim
