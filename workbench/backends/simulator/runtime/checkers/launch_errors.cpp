// A launch that fails, and whose error the program never asks for.
#include <optional>

#include "checkers.h"

namespace sim {
namespace {

class LaunchErrorChecker : public Observer {
  void on_refused_launch(const Launch& launch) override {
    if (!unseen_)
      unseen_ = fault_event(
          "ignored-launch-error", Severity::Error, nullptr,
          format("the launch of %s failed, so the kernel never ran, and the program did not check; "
                 "synchronising does not return this error, but %sGetLastError() does",
                 launch.kernel->name, config().device.is_nvidia ? "cuda" : "hip"));
  }
  void on_error_check() override { unseen_.reset(); }
  void on_exit() override {
    if (unseen_) unseen_->write();
  }

  std::optional<Event> unseen_;
};

}  // namespace

Observer* check_launch_errors() { return new LaunchErrorChecker; }

}  // namespace sim
