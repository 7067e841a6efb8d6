#include "copies.h"

#include <algorithm>
#include <cstring>

#include "../checkers/definedness.h"
#include "results.h"

namespace sim {
namespace {

void inherit_tag(Allocation& to, const char* destination, const Allocation& from,
                 const char* source) {
  auto after = from.tags.upper_bound(source - from.start);
  if (to.tags.empty() && after != from.tags.begin())
    to.tags[destination - to.start] = std::prev(after)->second;
}

}  // namespace

void copy(Pitched to, Pitched from, Extent extent) {
  if (is_empty(extent)) return;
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
  }
  if (!to_device || !from_device) return;
  inherit_tag(*target, to.start, *source, from.start);
}

void fill(Pitched to, Extent extent, u32 pattern, u32 pattern_bytes) {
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
