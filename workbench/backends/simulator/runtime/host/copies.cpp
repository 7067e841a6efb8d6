#include "copies.h"

#include <algorithm>
#include <cstring>

#include "../checkers/definedness.h"
#include "observer.h"
#include "results.h"
#include "trace.h"

namespace sim {
namespace {

u64 span(Pitched place, Extent extent) {
  return (extent.depth - 1) * place.slice_pitch + (extent.height - 1) * place.row_pitch +
         extent.width;
}
bool is_empty(Extent extent) { return !extent.width || !extent.height || !extent.depth; }

Status check_side(const char* role, Pitched place, Extent extent, bool must_be_device) {
  if (extent.height > 1 && place.row_pitch < extent.width) return kInvalidPitch;
  Allocation* allocation = find_allocation(place.start);
  std::string problem;
  if (allocation && !allocation->holds(place.start, span(place, extent)))
    problem = format("has %lu bytes, not %lu", allocation->start + allocation->size - place.start,
                     span(place, extent));
  else if (!place.start || (!allocation && must_be_device))
    problem = place.start ? "is not device memory" : "is null";
  else
    return kSuccess;
  report("failed-call", config().checks ? Severity::Error : Severity::Warning, nullptr,
         format("the call fails with an invalid value: its %s %s", role, problem.c_str()));
  return kInvalidValue;
}

void inherit_tag(Allocation& to, const char* destination, const Allocation& from,
                 const char* source) {
  auto after = from.tags.upper_bound(source - from.start);
  if (to.tags.empty() && after != from.tags.begin())
    to.tags[destination - to.start] = std::prev(after)->second;
}

}  // namespace

Status check_copy(Pitched to, Pitched from, Extent extent, int direction) {
  if (direction < kHostToHost || direction > kAnyDirection) return kInvalidDirection;
  if (is_empty(extent)) return kSuccess;
  Status status = check_side("destination", to, extent,
                             direction == kHostToDevice || direction == kDeviceToDevice);
  return status ? status
                : check_side("source", from, extent,
                             direction == kDeviceToHost || direction == kDeviceToDevice);
}

void copy(Pitched to, Pitched from, Extent extent) {
  if (is_empty(extent)) return;
  DeviceAtWork guard;
  Allocation *target = find_allocation(to.start), *source = find_allocation(from.start);
  bool from_device = source && (source->is_on_device() || source->space == Space::Managed);
  bool to_device = target && (target->is_on_device() || target->space == Space::Managed);
  if (from_device && !(target && target->is_on_device()))
    record_readback(*source, from, extent, to.start);
  for (u64 i = 0; i < extent.height * extent.depth; i++) {
    char *into = row(to, extent, i), *out_of = row(from, extent, i);
    note_copy(into, out_of, extent.width);
    memmove(into, out_of, extent.width);
    u16 *marks = shadow_of(into, extent.width), *old_marks = shadow_of(out_of, extent.width);
    if (marks && old_marks && to_device && source && source->is_on_device())
      memmove(marks, old_marks, 2 * extent.width);
    else if (target)
      mark_written(into, extent.width, kHostWriter);
    if (target) notify(&Observer::on_copied_to, *target, into, extent.width);
  }
  if (!to_device || !from_device) return;
  inherit_tag(*target, to.start, *source, from.start);
}

Status check_fill(Pitched to, Extent extent) {
  return is_empty(extent) ? kSuccess : check_side("destination", to, extent, true);
}

void fill(Pitched to, Extent extent, u32 pattern, u32 pattern_bytes) {
  DeviceAtWork guard;
  for (u64 i = 0; i < extent.height * extent.depth; i++) {
    char* into = row(to, extent, i);
    if (pattern_bytes == 1)
      memset(into, pattern, extent.width);
    else
      for (u64 at = 0; at < extent.width; at += pattern_bytes)
        memcpy(into + at, &pattern, pattern_bytes);
    mark_written(into, extent.width, kHostWriter);
  }
}

}  // namespace sim
