#include "reports.h"

#include <mutex>
#include <utility>

#include "../host/places.h"

namespace sim {
namespace {

struct Report {
  const char* rule;
  Severity severity;
  std::string message;
  Certainty certainty;

  void write(const Location* where) const {
    Event event = fault_event(rule, severity, where, message);
    if (certainty == Certainty::Suspect) event.number("is_suspect", 1).or_print("");
    event.write();
  }
};

struct Reports {
  std::mutex mutex;
  std::vector<Report> held_back;
};

}  // namespace

// One line can have several places, but needs only one report.
bool is_first_report(const char* rule, const Location* where, const Location* other) {
  auto line = [](const Location* place) { return place ? Spot(place->file, place->line) : Spot(); };
  return is_first_at(rule, std::min(line(where), line(other)), std::max(line(where), line(other)));
}

void report_in_kernel(const char* rule, Severity severity, const Location* where,
                      const std::string& message, Certainty certainty) {
  Report report{rule, severity, message, certainty};
  if (!where || where->is_users) return report.write(where);
  std::lock_guard lock(forever<Reports>().mutex);
  forever<Reports>().held_back.push_back(report);
}

void flush_kernel_reports() {
  for (const Report& report : std::exchange(forever<Reports>().held_back, {}))
    report.write(nullptr);
}

std::string name_of(const Allocation& allocation) {
  return allocation.tags.empty() ? format("the allocation at %p", allocation.start)
                                 : format("'%s'", allocation.tags.begin()->second.name);
}

std::string describe_memory(const Block& block, const AccessBase& access) {
  std::string name = "dynamic shared memory";
  if (access.range.allocation) name = name_of(*access.range.allocation);
  for (const SharedVariable& variable : block.launch->kernel->shared_variables)
    if (block.shared + variable.offset == access.range.start)
      name = format("shared '%s'", variable.name);
  return format("byte %ld of %s", access.address - access.range.start, name.c_str());
}

std::string describe_thread(const Block& running_block, u64 block, u32 lane) {
  Dim3 grid = running_block.info.grid;
  Dim3 index{u32(block % grid.x), u32(block / grid.x % grid.y), u32(block / grid.x / grid.y)};
  return "block " + describe(index) + " thread " + describe(running_block.thread_index(lane));
}

}  // namespace sim
