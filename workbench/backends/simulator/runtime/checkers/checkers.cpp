#include "checkers.h"

#include <set>

namespace sim {

const std::vector<Observer*>& observers() {
  static const auto* chosen = [] {
    auto* list = new std::vector<Observer*>;
    if (config().checks) {
      *list = access_checkers();
      list->insert(list->end(),
                   {check_barriers(), check_masks(), check_host_accesses(), check_launch_errors()});
    }
    if (config().watch_lanes) list->push_back(record_exchanges());
    return list;
  }();
  return *chosen;
}

bool is_first_report(const char* rule, const Location* where, const Location* other) {
  // One line can have several places, but needs only one report.
  using Line = std::pair<const char*, u64>;
  auto line = [](const Location* place) { return place ? Line(place->file, place->line) : Line(); };
  Line first = std::min(line(where), line(other)), second = std::max(line(where), line(other));
  return forever<std::set<std::tuple<std::string_view, Line, Line>>>()
      .emplace(rule, first, second)
      .second;
}

std::string describe_thread(const Block& running_block, u64 block, u32 lane) {
  Dim3 grid = running_block.info.grid;
  Dim3 index{u32(block % grid.x), u32(block / grid.x % grid.y), u32(block / grid.x / grid.y)};
  return "block " + describe(index) + " thread " + describe(running_block.thread_index(lane));
}

}  // namespace sim
