#include "checkers.h"

namespace sim {

const std::vector<Observer*>& observers() {
  static const auto* chosen = config().checks_all
                                  ? new std::vector{check_host_accesses(), check_launch_errors()}
                                  : new std::vector<Observer*>;
  return *chosen;
}

}  // namespace sim
