#include "results.h"

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>
#include <vector>

#include "heap.h"
#include "trace.h"

namespace sim {
namespace {

// Of the results that come after so many bytes, only digests are kept.
constexpr u64 kMaxReadBackBytes = 2ul << 30, kMaxWatchedBytes = 256 << 20;
// Data left on the device must not make a large program dear. Of a large buffer, evenly spread
// windows are recorded; of the buffers that a loop makes again and again, the first few.
constexpr u64 kWindowBytes = 256 << 10, kMaxWindows = 32, kMaxAlike = 64;
constexpr u64 kMaxLeftBytes = 256 << 20, kMaxLeftBuffers = 4096;
constexpr u16 kWriterMask = (1 << kWriterBits) - 1;

// What is known of an allocation beside its marks.
struct Use {
  u64 fetched_after = ~0ul;  // The count of launches when all of it was last copied to the host.
  u16 last_given_to = 0;     // The writer of the last launch that had it as an argument.
  bool is_runtimes = false;  // Made during a launch, such as a block from device malloc.
};

struct State {
  std::set<const char*> written;
  std::map<const char*, Use> uses;
  std::map<std::pair<std::string, u64>, u64> alike;
  const char* newest_before_launch = nullptr;
  bool is_launching = false;
  u16 last_writer = 0;
  u64 left_bytes = 0, left_buffers = 0;
};
State& state() { return forever<State>(); }

// Thrust, CUB and their counterparts keep scratch data that no two vendors lay out alike.
bool is_librarys(u16 writer) {
  const Kernel* kernel = kernel_of(writer);
  const char* header = kernel ? strstr(kernel->where->file, "/include/") : nullptr;
  for (const char* library : {"/cub/", "/thrust/", "/rocprim/", "/hipcub/"})
    if (header && strstr(header, library)) return true;
  return false;
}

// A port's support headers keep such data, and name it so. It must not pass for one of its results.
bool is_bookkeeping(const Allocation& allocation) {
  return !config().device.is_nvidia && !allocation.tags.empty() &&
         std::string_view(allocation.tags.begin()->second.name).starts_with("cuda_compat_");
}

// Each tag as [offset from `start`, name, type].
std::string tags_json(const Allocation& allocation, const char* start) {
  std::string list;
  for (auto& [offset, tag] : allocation.tags)
    list += format("%s[%ld,%s,%s]", list.empty() ? "" : ",", allocation.start + offset - start,
                   quoted(tag.name).c_str(), *tag.element_type ? tag.element_type : "null");
  return "[" + list + "]";
}

// The marks and then the data. A null `marks` stands for the shadow's.
Event recorded(const char* kind, Pitched from, Extent extent, const u16* marks = nullptr) {
  u64 rows = extent.height * extent.depth, size = rows * extent.width, offset = 0;
  for (u64 i = 0; i < rows; i++) {
    const u16* shadow = marks ? marks : shadow_of(row(from, extent, i), extent.width);
    std::vector<u16> unknown(shadow ? 0 : extent.width, kHostWriter);
    u64 at = write_data(shadow ? shadow : unknown.data(), 2 * extent.width);
    if (i == 0) offset = at;
  }
  for (u64 i = 0; i < rows; i++) write_data(row(from, extent, i), extent.width);
  if (size % 2) write_data("", 1);
  return Event(kind).number("offset", offset).number("size", size);
}

void write_placed(Event event, const char* origin, const Allocation& allocation, const char* start,
                  const void* destination) {
  event.text("origin", origin)
      .number("position", start - allocation.start)
      .number("fresh", allocation.space == Space::Managed && has_own_pages(allocation)
                           ? config().fresh_bytes
                           : 0)
      .number("destination", u64(destination))
      .json("tags", tags_json(allocation, start))
      .write();
}

void record_digest(const Allocation& allocation, Pitched from, Extent extent) {
  u64 digest = extent.width;
  for (u64 i = 0; i < extent.height * extent.depth; i++)
    digest = 31 * digest + std::hash<std::string_view>()({row(from, extent, i), extent.width});
  const char* name = allocation.tags.empty() ? "buffer" : allocation.tags.begin()->second.name;
  Event("digest").text("name", name).number("value", digest).write();
}

void record_for_host(const char* origin, const Allocation& allocation, Pitched from, Extent extent,
                     const void* destination) {
  static u64 total = 0;
  if ((total += extent.width * extent.height * extent.depth) > kMaxReadBackBytes)
    return record_digest(allocation, from, extent);
  write_placed(recorded("readback", from, extent), origin, allocation, from.start, destination);
}

template <typename Test>
bool any_writer(const char* start, u64 size, Test test) {
  const u16* shadow = shadow_of(start, size);
  // With no early exit from a stretch, its loop is vectorised.
  for (u64 done = 0; shadow && done < size; done += kPageBytes) {
    u16 found = 0;
    for (u64 i = done, end = std::min(size, done + kPageBytes); i < end; i++)
      found |= test(u16(shadow[i] & kWriterMask));
    if (found) return true;
  }
  return false;
}

bool is_kernels(u16 writer) { return writer >= kFirstKernelWriter; }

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

// The starts of the windows that kernels have written to. A small buffer is one window.
std::vector<const char*> written_windows(const Allocation& allocation, u64 width) {
  std::vector<const char*> starts;
  const u64 count = width == allocation.size ? 1 : kMaxWindows;
  for (u64 i = 0; i < count; i++) {
    u64 offset = i + 1 == count ? allocation.size - width
                                : allocation.size / count / kPageBytes * kPageBytes * i;
    if (any_writer(allocation.start + offset, width, is_kernels))
      starts.push_back(allocation.start + offset);
  }
  return starts;
}

// The marks of what the program's own kernels and library calls wrote. Empty if there is none.
std::vector<u16> own_marks(const char* start, u64 size) {
  const u16* shadow = shadow_of(start, size);
  std::vector<u16> marks(shadow, shadow + size);
  bool is_own = false, has_own = false;
  for (u16 last = 0; u16& mark : marks) {
    if (u16 writer = mark & kWriterMask; writer != std::exchange(last, writer))
      has_own |= is_own = is_kernels(writer) && !is_librarys(writer);
    if (!is_own && is_kernels(last)) mark = 0;
  }
  return has_own ? std::move(marks) : std::vector<u16>();
}

[[gnu::constructor(105)]] void note_recording() {
  if (config().keep_results) Event("recorded").write();
}

}  // namespace

void note_launch(const Launch& launch) {
  if (config().record) tag_arguments(launch);
  if (!config().keep_results) return;
  for (const PointerArgument& argument : launch.kernel->pointers)
    if (Allocation* allocation = find_allocation(launch.pointer(argument)))
      state().uses[allocation->start].last_given_to = launch.writer();
  auto end = allocations().lower_bound(reinterpret_cast<char*>(kShadowedBytes));
  state().newest_before_launch = end == allocations().begin() ? nullptr : std::prev(end)->first;
  state().last_writer = launch.writer();
  state().is_launching = true;
}

void note_launch_end(const Launch& launch) {
  if (!std::exchange(state().is_launching, false)) return;
  for (auto made = allocations().upper_bound(state().newest_before_launch);
       made != allocations().end() && u64(made->first) < kShadowedBytes; ++made)
    state().uses[made->first].is_runtimes = true;
  if (!config().watch_launches) return;
  static u64 total = 0;
  const u16 own = launch.writer();
  for (auto& [start, allocation] : allocations())
    // The heap's size and layout are the vendor's own.
    if (!allocation.is_freed && !is_device_heap(start) &&
        any_writer(start, allocation.size, [own](u16 writer) { return writer == own; }) &&
        (total += allocation.size) <= kMaxWatchedBytes)
      write_placed(recorded("written", start, {allocation.size}), "copy", allocation, start, start);
}

void record_readback(Allocation& source, Pitched from, Extent extent, const void* destination) {
  if (!config().keep_results || is_bookkeeping(source)) return;
  record_for_host(source.space == Space::Symbol ? "symbol" : "copy", source, from, extent,
                  destination);
  if (extent.width * extent.height * extent.depth == source.size)
    state().uses[source.start].fetched_after = launch_count();
}

void record_library_result(u16 writer, const void* result, u64 size, const char* element_type) {
  if (!config().keep_results) return;
  char* start = const_cast<char*>(static_cast<const char*>(result));
  const Allocation place = {start, size, Space::Pinned, {{0, {"result", element_type}}}};
  const std::vector<u16> marks(size, writer);
  write_placed(recorded("readback", start, {size}, marks.data()), "copy", place, start, start);
}

void record_tensor(Allocation& allocation, const char* start, u64 size, const char* element_type) {
  if (!config().keep_results || !any_writer(start, size, is_kernels)) return;
  Allocation typed = allocation;
  if (element_type)
    typed.tags = {
        {0, {typed.tags.empty() ? "tensor" : typed.tags.begin()->second.name, element_type}}};
  record_for_host("tensor", typed, typed.start, {typed.size}, nullptr);
  u16* marks = shadow_of(typed.start, typed.size);
  std::replace_if(marks, marks + typed.size, is_defined, kHostWriter);
  allocation.marked_by = 0;
}

void note_writes(const std::vector<Touch>& touches) {
  for (const Touch& touch : touches) {
    const Allocation* allocation = touch.writes ? find_allocation(touch.start) : nullptr;
    if (!allocation) continue;
    state().written.insert(allocation->start);
    if (config().watch_launches && touch.where)
      Event("store")
          .number("into", u64(allocation->start))
          .text("place", describe(touch.where))
          .write();
  }
}

void record_host_visible_memory() {
  static u64 launches_seen = 0;
  if (!config().keep_results || std::exchange(launches_seen, launch_count()) == launch_count())
    return;
  for (auto& [start, allocation] : allocations())
    if (!allocation.is_freed && !allocation.is_on_device() &&
        (allocation.space == Space::Managed || state().written.contains(start)) &&
        any_writer(start, allocation.size, is_kernels))
      record_for_host("managed", allocation, start, {allocation.size}, start);
}

void record_left(const Allocation& allocation) {
  State& known = state();
  if (!config().keep_results || known.is_launching) return;
  const auto entry = known.uses.extract(allocation.start);
  const Use use = entry ? entry.mapped() : Use();
  if (!allocation.is_on_device() || use.is_runtimes || is_device_heap(allocation.start)) return;
  if (is_bookkeeping(allocation)) return;
  const u64 width = allocation.size <= kMaxWindows * kWindowBytes ? allocation.size : kWindowBytes;
  const std::vector<const char*> windows = written_windows(allocation, width);
  if (windows.empty()) return;

  // Kernels reach a symbol with no argument, so any launch may have read it.
  const u16 user = allocation.space == Space::Symbol ? known.last_writer : use.last_given_to;
  const bool is_passed_on = user && std::ranges::none_of(windows, [&](const char* start) {
                              return any_writer(start, width, [user](u16 w) { return w == user; });
                            });
  const char* name = allocation.tags.empty() ? "buffer" : allocation.tags.begin()->second.name;
  const bool is_fetched = use.fetched_after == launch_count();
  const bool is_affordable = !is_fetched && known.alike[{name, allocation.size}]++ < kMaxAlike &&
                             known.left_bytes < kMaxLeftBytes &&
                             known.left_buffers++ < kMaxLeftBuffers;
  bool is_announced = false;
  for (const char* start : windows) {
    const std::vector<u16> marks = is_fetched ? std::vector<u16>() : own_marks(start, width);
    if (marks.empty() && !is_fetched) continue;
    if (!std::exchange(is_announced, true))
      Event("left")
          .text("name", name)
          .number("address", u64(allocation.start))
          .number("size", allocation.size)
          .number("is_passed_on", is_passed_on)
          .number("is_fetched", is_fetched)
          .write();
    if (!is_affordable) return;
    known.left_bytes += width;
    write_placed(recorded("left_part", start, {width}, marks.data()), "copy", allocation, start,
                 nullptr);
  }
}

void record_all_left() {
  for (auto& [start, allocation] : allocations())
    if (!allocation.is_freed) record_left(allocation);
}

}  // namespace sim
