#include "transfers.h"

#include "../checkers/host_accesses.h"
#include "captures.h"
#include "trace.h"

namespace sim {
namespace {

// More rows than this are first taken as one range. See ask_for_all_checks().
constexpr u64 kMostExactRows = 1024;
constexpr int kDeviceToDeviceNoCu = 1024;  // HIP's own.

enum class Side { Pageable, Pinned, Managed, Device };

Side side_of(Pitched place) {
  const Allocation* allocation = find_allocation(place.start);
  return !allocation                           ? Side::Pageable
         : allocation->is_on_device()          ? Side::Device
         : allocation->space == Space::Managed ? Side::Managed
                                               : Side::Pinned;
}

u64 rows(Extent extent) { return extent.height * extent.depth; }
u64 span(Pitched place, Extent extent) {
  return row(place, extent, rows(extent) - 1) + extent.width - place.start;
}

Status refuse_operand(const std::string& problem) {
  report("failed-call", config().checks ? Severity::Error : Severity::Warning, nullptr,
         "the call fails with an invalid value: " + problem);
  return kInvalidValue;
}

Status check_side(const char* user, const char* role, Pitched place, Extent extent) {
  if (!place.start) return refuse_operand(format("its %s is null", role));
  // No runtime can notice this, so only a checked run stops it.
  if (std::optional<u64> size = known_size(place.start);
      config().checks && size && *size < span(place, extent) && side_of(place) == Side::Pageable) {
    report("out-of-bounds", Severity::Error, nullptr,
           format("the %s of %s has %lu bytes, and it needs %lu", role, user, *size,
                  span(place, extent)));
    return kInvalidValue;
  }
  return check_bounds(user, role, place.start, span(place, extent), config().checks)
             ? kSuccess
             : kInvalidValue;
}

// Both vendors find out by themselves where memory is. They differ in what they hold against it.
Status check_direction(Side to, Side from, int direction) {
  bool to_device = direction == kHostToDevice || direction == kDeviceToDevice;
  bool from_device = direction == kDeviceToHost || direction == kDeviceToDevice;
  if (!config().device.is_nvidia && (to != Side::Pageable || from != Side::Pageable))
    return kSuccess;
  if (to_device && to == Side::Pageable)
    return refuse_operand("its destination is not device memory");
  if (from_device && from == Side::Pageable)
    return refuse_operand("its source is not device memory");
  return kSuccess;
}

void use_rows_on_host(Pitched place, Extent extent, bool writes) {
  if (side_of(place) != Side::Pageable) return;
  for (u64 i = 0; i < rows(extent); i++) use_on_host(row(place, extent, i), extent.width, writes);
}

// The call itself is done with its pageable memory when it returns, unless `keeps_pageable`.
Work copy_work(const Copy& c, bool keeps_pageable, std::shared_ptr<void> source = {}) {
  return {Work::Copy, "a copy", [c, keeps_pageable, source] {
            copy(c.to, c.from, c.extent);
            std::vector<Touch> touches;
            if (keeps_pageable || side_of(c.from) != Side::Pageable)
              add_rows(touches, c.from, c.extent, false);
            if (keeps_pageable || side_of(c.to) != Side::Pageable)
              add_rows(touches, c.to, c.extent, true);
            return touches;
          }};
}

Status copy_and_wait(const Copy& copy, const void* stream) {
  Status status = submit(stream, copy_work(copy, false));
  if (!status) status = wait_for_own_work(stream);
  if (status) return status;
  use_rows_on_host(copy.from, copy.extent, false);
  use_rows_on_host(copy.to, copy.extent, true);
  return kSuccess;
}

// The call takes the data with it, and returns.
Status stage(Copy copy, const void* stream) {
  use_rows_on_host(copy.from, copy.extent, false);
  if (!config().holds_work && !is_held(everything())) return submit(stream, copy_work(copy, false));
  auto staged = std::make_shared<std::string>(copy.from.start, span(copy.from, copy.extent));
  copy.from.start = staged->data();
  return submit(stream, copy_work(copy, false, staged));
}

}  // namespace

bool check_bounds(const std::string& user, const std::string& role, const void* start, u64 size,
                  bool is_error) {
  const Allocation* allocation = find_allocation(start);
  bool is_freed = !allocation && was_freed(start);
  std::string problem;
  if (allocation && !allocation->holds(start, size))
    problem = format("has %lu bytes, and it needs %lu",
                     allocation->start + allocation->size - static_cast<const char*>(start), size);
  else if (is_freed)
    problem = "has been freed";
  else if (!allocation && is_in_arena(start))
    problem = "starts past the end of an allocation";
  else
    return true;
  report(is_freed ? "use-after-free" : "out-of-bounds",
         is_error ? Severity::Error : Severity::Warning, nullptr,
         "the " + role + " of " + user + " " + problem);
  return false;
}

void add_rows(std::vector<Touch>& touches, Pitched place, Extent extent, bool writes) {
  if (!config().checks || is_empty(extent)) return;
  bool is_dense = span(place, extent) == rows(extent) * extent.width;
  if (is_dense || (rows(extent) > kMostExactRows && !config().checks_all))
    return touches.push_back({place.start, span(place, extent), writes, false, is_dense, nullptr});
  for (u64 i = 0; i < rows(extent); i++)
    touches.push_back({row(place, extent, i), extent.width, writes, false, true, nullptr});
}

Status Copy::check() const {
  bool is_hips_own = direction == kDeviceToDeviceNoCu && !config().device.is_nvidia;
  if ((direction < kHostToHost || direction > kAnyDirection) && !is_hips_own)
    return refuse(kInvalidDirection, "the kind of copy is none of its enumerators");
  if (is_empty(extent)) return kSuccess;
  if (extent.height > 1 && std::min(to.row_pitch, from.row_pitch) < extent.width)
    return refuse(kInvalidPitch, "a pitch is less than the width of a row");
  Status status = check_side("a copy", "destination", to, extent);
  if (!status) status = check_side("a copy", "source", from, extent);
  return status ? status : check_direction(side_of(to), side_of(from), direction);
}

Work Copy::work() const { return copy_work(*this, true); }

Status Copy::now() const {
  Status status = check_synchronous_call();
  if (!status) status = check();
  if (status || is_empty(extent)) return status;
  bool stays_on_device = side_of(to) == Side::Device && side_of(from) == Side::Device;
  return stays_on_device ? submit(nullptr, work()) : copy_and_wait(*this, nullptr);
}

Status Copy::later(const void* handle) const {
  std::shared_ptr<Stream> stream = find_stream(handle);
  Status status = stream ? check() : kInvalidHandle;
  if (status || is_empty(extent)) return status;
  if (stream->capture) return submit(handle, work());
  Side target = side_of(to), source = side_of(from);
  if (target == Side::Pageable || (target == Side::Pinned && source <= Side::Pinned))
    return copy_and_wait(*this, handle);
  // ROCm stages a plain copy too. For one with a pitch it pins the program's memory, and returns.
  bool is_staged = source == Side::Pageable && (config().device.is_nvidia || !from.row_pitch);
  return is_staged ? stage(*this, handle) : submit(handle, work());
}

Status Fill::check() const {
  if (is_empty(extent)) return kSuccess;
  if (extent.height > 1 && to.row_pitch < extent.width)
    return refuse(kInvalidValue, "the pitch is less than the width of a row");
  if (Status status = check_side("a fill", "destination", to, extent)) return status;
  return side_of(to) == Side::Pageable ? refuse_operand("its destination is not device memory")
                                       : kSuccess;
}

Work Fill::work() const {
  return {Work::Fill, "a fill", [*this] {
            fill(to, extent, pattern, pattern_bytes);
            std::vector<Touch> touches;
            return add_rows(touches, to, extent, true), touches;
          }};
}

Status Fill::now() const {
  Status status = check_synchronous_call();
  if (!status) status = later(nullptr);
  bool waits = !status && !is_empty(extent) && side_of(to) != Side::Device;
  return waits ? wait_for_own_work(nullptr) : status;
}

Status Fill::later(const void* stream) const {
  Status status = check();
  return status || is_empty(extent) ? status : submit(stream, work());
}

}  // namespace sim
