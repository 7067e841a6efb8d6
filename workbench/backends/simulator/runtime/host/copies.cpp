#include "copies.h"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "heap.h"
#include "observer.h"
#include "trace.h"

namespace sim {
namespace {

constexpr u64 kMaxRecordedBytes = 2ul << 30, kMaxWatchedBytes = 256 << 20;

u64 span(Pitched place, Extent extent) {
  return (extent.depth - 1) * place.slice_pitch + (extent.height - 1) * place.row_pitch +
         extent.width;
}
bool is_empty(Extent extent) { return !extent.width || !extent.height || !extent.depth; }
char* row(Pitched place, Extent extent, u64 index) {
  return place.start + index / extent.height * place.slice_pitch +
         index % extent.height * place.row_pitch;
}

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

// Each tag as [offset from `start`, name, type].
std::string tags_json(const Allocation& allocation, const char* start) {
  std::string list;
  for (auto& [offset, tag] : allocation.tags)
    list += format("%s[%ld,%s,%s]", list.empty() ? "" : ",", allocation.start + offset - start,
                   quoted(tag.name).c_str(), *tag.element_type ? tag.element_type : "null");
  return "[" + list + "]";
}

void record(const char* kind, const char* origin, const Allocation& allocation, Pitched from,
            Extent extent, const void* destination) {
  static u64 total = 0;
  u64 rows = extent.height * extent.depth, size = rows * extent.width, offset = 0;
  if ((total += size) > kMaxRecordedBytes)
    unsupported("recording more than 2 GiB of results; use a smaller input");
  for (u64 i = 0; i < rows; i++) {
    const u16* shadow = shadow_of(row(from, extent, i), extent.width);
    std::vector<u16> unknown(shadow ? 0 : extent.width, kHostWriter);
    u64 at = write_data(shadow ? shadow : unknown.data(), 2 * extent.width);
    if (i == 0) offset = at;
  }
  for (u64 i = 0; i < rows; i++) write_data(row(from, extent, i), extent.width);
  if (size % 2) write_data("", 1);
  Event(kind)
      .text("origin", origin)
      .number("offset", offset)
      .number("size", size)
      .number("position", from.start - allocation.start)
      .number("destination", u64(destination))
      .json("tags", tags_json(allocation, from.start))
      .write();
}

template <typename Test>
bool any_writer(const Allocation& allocation, Test test) {
  const u16* shadow = shadow_of(allocation.start, allocation.size);
  return shadow && std::any_of(shadow, shadow + allocation.size,
                               [&](u16 mark) { return test(mark % (1 << kWriterBits)); });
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
  if (config().keep_results && from_device && !(target && target->is_on_device()))
    record("readback", source->space == Space::Symbol ? "symbol" : "copy", *source, from, extent,
           to.start);
  for (u64 i = 0; i < extent.height * extent.depth; i++) {
    char *into = row(to, extent, i), *out_of = row(from, extent, i);
    memmove(into, out_of, extent.width);
    u16 *marks = shadow_of(into, extent.width), *old_marks = shadow_of(out_of, extent.width);
    if (marks && old_marks && to_device && source && source->is_on_device())
      memmove(marks, old_marks, 2 * extent.width);
    else if (target)
      mark_written(into, extent.width, kHostWriter);
    if (target) notify(&Observer::on_copied_to, *target, into, extent.width);
  }
  if (!to_device || !from_device) return;
  target->written_prefix = std::min<u64>(target->written_prefix, to.start - target->start);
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

void tag_arguments(const Launch& launch) {
  constexpr size_t kMaxTags = 256;
  // What a kernel may write through says more about the data than what it only reads.
  for (const PointerArgument& argument : launch.kernel->pointers) {
    char* pointer = launch.pointer(argument);
    Allocation* allocation = find_allocation(pointer);
    if (!allocation || (allocation->space == Space::Symbol) || allocation->tags.size() > kMaxTags)
      continue;
    auto [tag, is_new] = allocation->tags.try_emplace(pointer - allocation->start, argument.name,
                                                      argument.element_type);
    if (is_new || (argument.is_const && *tag->second.element_type)) continue;
    // A buffer that changes its type is in new use, and loses the tags of its old parts.
    if (strcmp(tag->second.element_type, argument.element_type))
      std::erase_if(allocation->tags, [&](const auto& other) {
        return other.first > tag->first &&
               std::ranges::none_of(launch.kernel->pointers, [&](const PointerArgument& passed) {
                 return launch.pointer(passed) == allocation->start + other.first;
               });
      });
    tag->second = {argument.name, argument.element_type};
  }
}

void record_host_visible_memory() {
  static u64 launches_seen = 0;
  if (!config().keep_results || std::exchange(launches_seen, launch_count()) == launch_count())
    return;
  DeviceAtWork guard;
  for (auto& [start, allocation] : allocations())
    if (!allocation.is_on_device() &&
        any_writer(allocation, [](u16 writer) { return writer >= kFirstKernelWriter; }))
      record("readback", "managed", allocation, start, {allocation.size}, start);
}

void record_results(const Launch& launch) {
  static u64 total = 0;
  for (auto& [start, allocation] : allocations())
    // The heap's size and layout are the vendor's own.
    if (!is_device_heap(start) &&
        any_writer(allocation, [&](u16 writer) { return writer == launch.writer(); }) &&
        (total += allocation.size) <= kMaxWatchedBytes)
      record("written", "copy", allocation, start, {allocation.size}, start);
}

}  // namespace sim
