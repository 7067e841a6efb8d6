#include "launch_errors.h"

#include <optional>

#include "../host/calls.h"
#include "../host/trace.h"

namespace sim {
namespace {

std::optional<Event>& unseen() { return forever<std::optional<Event>>(); }

}  // namespace

// An empty grid for an empty input loses no work.
void note_failed_launch(const Launch& launch) {
  if (!config().checks || unseen() || !launch.kernel || !launch.blocks()) return;
  unseen() =
      fault_event("ignored-launch-error", Severity::Error, nullptr,
                  format("the launch of %s failed because %s, and the program did not check; "
                         "synchronising does not return this error, but %sGetLastError() does",
                         launch.kernel->name, why_refused(launch).c_str(),
                         config().device.is_nvidia ? "cuda" : "hip"));
}

void note_error_check() {
  RuntimeLock lock;
  unseen().reset();
}

void report_ignored_launch_error() {
  if (unseen()) unseen()->write();
}

}  // namespace sim
