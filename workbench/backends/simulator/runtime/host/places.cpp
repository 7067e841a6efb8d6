#include "places.h"

#include <execinfo.h>

#include <cerrno>
#include <mutex>
#include <set>
#include <tuple>

#include "config.h"
#include "trace.h"

namespace sim {
namespace {

using Reported = std::set<std::tuple<std::string_view, Spot, Spot>>;
std::mutex reporting;

std::string as_json(Place place) {
  std::string list;
  if (place)
    for (u64 frame : *place) list += (list.empty() ? "" : ",") + std::to_string(frame);
  return "[" + list + "]";
}

}  // namespace

Place here() {
  void* frames[48];
  std::vector<u64> calls(backtrace(frames, std::size(frames)));
  // A return address is already past its call.
  for (size_t i = 0; i < calls.size(); i++) calls[i] = u64(frames[i]) - 1;
  return &*forever<std::set<std::vector<u64>>>().insert(std::move(calls)).first;
}

bool is_first_at(const char* rule, Spot spot, Spot other) {
  std::lock_guard lock(reporting);
  return forever<Reported>().emplace(rule, spot, other).second;
}

void report_anew() {
  std::lock_guard lock(reporting);
  forever<Reported>().clear();
}

void report_at(const char* rule, Place place, Place other, std::string_view message) {
  if (!is_first_at(rule, {place, 0}, {other, 0})) return;
  std::string text(message);  // With no trace, nothing turns a stack into a line.
  if (size_t at = text.find("{other}"); at != text.npos) text.replace(at, 7, "another place");
  event_at(rule, place, other, message)
      .or_print(format("%s: error: %s [%s]", program_invocation_short_name, text.c_str(), rule))
      .write();
}

Event event_at(const char* rule, Place place, Place other, std::string_view message) {
  return Event("fault")
      .json("stack", as_json(place))
      .json("other_stack", as_json(other))
      .text("rule", rule)
      .text("severity", "error")
      .text("message", message);
}

bool is_reported(const char* rule, Place place, Place other) {
  std::lock_guard lock(reporting);
  return forever<Reported>().contains({rule, {place, 0}, {other, 0}});
}

}  // namespace sim
