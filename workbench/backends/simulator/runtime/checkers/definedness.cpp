// What device code does with undefined values (see definedness.h).
#include <cstring>
#include <utility>

#include "../services.h"
#include "bits.h"
#include "origins.h"
#include "watch.h"

namespace sim {
namespace {

class DefinednessChecker : public BlockObserver {
 public:
  using BlockObserver::BlockObserver;

  void store(const char* address, u64 size, Origin origin) {
    if (u64 offset = address - block_.shared; offset < kSharedBytes) {
      written_.clear(offset, size);
      prefix_ = {};
      for (u64 at = 0; at < size; at += 4) origins_[(offset + at) / 4] = origin;
      return;
    }
    Allocation* allocation = find_allocation(address);
    if (!allocation || !allocation->holds(address, size)) return lose(origin);
    if (allocation->is_on_device() && config().can_repeat)
      return store_origin(*allocation, address, size, origin, block_.info.writer);
    if (std::exchange(last_stored_, origin) != origin)
      blame(origin, ", and the value reaches " + name_of(*allocation),
            origin & kComputed ? Certainty::Certain : Certainty::Suspect);
  }

  void copy(const char* to, const char* from, u64 size, Origin fresh) {
    Allocation* source = find_allocation(from);
    u64 undefined = 0;
    for (u64 at = 0; at < size; at++) undefined += !is_defined_in(source, from + at);
    // Where nothing can keep the origins, a part that is undefined is taken for padding.
    bool keeps_origins =
        u64(to - block_.shared) < kSharedBytes || (config().can_repeat && find_allocation(to));
    for (u64 at = 0; (keeps_origins || undefined == size) && at < size; at++)
      if (!is_defined_in(source, from + at)) {
        Origin earlier = origin_in(source, from + at);
        store(to + at, 1, earlier ? earlier : fresh);
      }
  }

  void lose(Origin origin) {
    if (std::exchange(last_lost_, origin) != origin)
      blame(origin, config().can_repeat ? ", and the results change with its value" : "",
            Certainty::Suspect);
  }

  Origin last_used = 0;

 private:
  void on_launch_end() override { last_stored_ = last_lost_ = last_used = 0; }
  bool sees_accesses() const override { return true; }

  void on_block() override {
    u64 used = block_.launch->kernel->dynamic_shared_offset + block_.launch->shared_bytes;
    written_.clear(0, used);
    prefix_ = {};
    if (std::exchange(has_origins_, false)) std::fill_n(origins_, kSharedBytes / 4, 0);
  }

  u64 defined_in(const Range& range, const char* start, u64 limit) const {
    return range.allocation ? defined_bytes(*range.allocation, start, limit)
                            : written_.leading(start - block_.shared, limit);
  }

  // How many bytes at the start of the range are defined.
  u64 prefix_of(const Range& range) {
    if (!range.allocation) {
      if (range.start != prefix_.start || range.size < prefix_.size)
        prefix_ = {range.start, 0, nullptr};
      if (prefix_.size < range.size)
        prefix_.size += defined_in(range, range.start + prefix_.size, range.size - prefix_.size);
      return prefix_.size;
    }
    u64 known = range.allocation->written_prefix, before = range.start - range.allocation->start;
    if (known < range.allocation->size) known = defined_prefix(*range.allocation);
    return std::min(std::max(known, before) - before, range.size);
  }

  bool is_defined_in(const Allocation* allocation, const char* address) const {
    return allocation ? is_defined_at(*allocation, address)
                      : written_.any(address - block_.shared, 1);
  }

  Origin origin_in(const Allocation* allocation, const char* address) const {
    return allocation ? stored_origin(address) : origins_[(address - block_.shared) / 4];
  }

  // Only reads that are alone between two barriers can be ignored in shared memory.
  void limit_ignorable(AccessBase& access) {
    bool may_ignore = access.point.kind == Access::Read &&
                      (access.range.allocation || access.point.is_uncontested_in_shared);
    access.ignorable = may_ignore ? std::min(access.ignorable, prefix_of(access.range)) : 0;
  }

  void on_access(MemoryAccess& access) override {
    limit_ignorable(access);
    if (access.point.reads() &&
        u64(access.address - access.range.start) + access.size > access.ignorable &&
        defined_in(access.range, access.address, access.size) < access.size) [[unlikely]]
      read_undefined(access);
    // Stores to global memory leave their marks in its shadow themselves.
    if (access.point.writes() && !access.range.allocation)
      written_.set(access.address - block_.shared, access.size);
  }

  [[gnu::noinline]] void read_undefined(MemoryAccess& access) {
    const AccessPoint& point = access.point;
    Allocation* allocation = access.range.allocation;
    // Libraries read past the end of their data in shared memory on purpose, and drop the value.
    if (point.is_bit_field || (point.where->is_in_library && !allocation)) return;
    u64 undefined = 0;
    Origin origin = 0;
    for (u64 at = 0; at < access.size; at++) {
      if (is_defined_in(allocation, access.address + at)) continue;
      undefined++;
      if (at < 32) access.undefined_bytes |= 1u << at;
      if (!point.is_copy) origin = std::max(origin, origin_in(allocation, access.address + at));
    }
    access.origin = origin ? origin : origin_at(point, [&] {
      return format("%s reads %s, which nothing has written", block_.describe(access.lane).c_str(),
                    describe_memory(block_, access).c_str());
    });
    hold_undefined();
    if (!point.is_followed && undefined == access.size) lose(access.origin);
  }

  void hold_undefined() { block_.watch->holds_undefined = has_origins_ = true; }

  bool admits(std::span<const SpanAccess> accesses) override {
    bool all = true;
    for (const SpanAccess& access : accesses)
      if (access.point.reads() &&
          u64(access.address - access.range.start) + access.extent > prefix_of(access.range))
        access.for_ranges([&](const char* start, u64 size) {
          all &= defined_in(access.range, start, size) == size;
        });
    return all;
  }

  void on_admitted(SpanAccess& access) override {
    limit_ignorable(access);
    if (access.point.writes() && !access.range.allocation)
      access.for_ranges(
          [&](const char* start, u64 size) { written_.set(start - block_.shared, size); });
  }

  void on_meeting(const Meeting& meeting) override {
    bool holds_undefined = block_.watch->holds_undefined;
    if (meeting.site.op == Op::Gather && (holds_undefined || !meeting.is_whole_wave))
      shuffle(meeting);
    else if (meeting.site.op == Op::Ballot && holds_undefined)
      for_lanes(meeting.lanes, [&](u32 lane) {
        if (Origin origin = block_.exchange->value_origin[meeting.first_lane + lane]) lose(origin);
      });
  }

  void shuffle(const Meeting& meeting) {
    Exchange& exchange = *block_.exchange;
    // Libraries shuffle past the end of their data on purpose, as do HIP's own block votes.
    const Location* where = meeting.site.where;
    bool is_on_purpose = where->is_in_library || !strcmp(where->inside, "amd_device_functions.h");
    for_lanes(meeting.lanes, [&](u32 lane) {
      u32 i = meeting.first_lane + lane, source = exchange.source[i];
      u64 mask = config().device.is_nvidia && exchange.mask[i] ? exchange.mask[i] : ~0ul;
      if (source == kNoLane) return;
      if ((mask & meeting.lanes) >> source & 1) {
        exchange.result_origin[i] = exchange.value_origin[meeting.first_lane + source];
      } else if (!is_on_purpose) {
        exchange.result_origin[i] =
            kComputed | origin_at(meeting.site, [&] {
              return format("%s (lane %u) reads lane %u, which takes no part in the shuffle",
                            block_.describe(i).c_str(), lane, source);
            });
        hold_undefined();
      }
    });
  }

  Bits written_{reserve(Bits::bytes_for(Block::kSharedCapacity))};
  Origin* const origins_ = reinterpret_cast<Origin*>(reserve(Block::kSharedCapacity));
  Range prefix_;  // What is known to be defined at the start of a shared variable.
  bool has_origins_ = false;
  Origin last_stored_ = 0, last_lost_ = 0;
};

DefinednessChecker& checker() {
  return *static_cast<DefinednessChecker*>(running.block->watch->definedness);
}

}  // namespace

BlockObserver* check_definedness(Block& block) {
  return block.watch->definedness = new DefinednessChecker(block);
}

void sim_store_undefined(const char* address, u64 size, Origin origin) {
  if (origin) checker().store(address, size, origin);
}

void sim_copy_undefined(const char* to, const char* from, u64 size, Origin origin) {
  checker().copy(to, from, size, origin);
}

u64 sim_read_unset(const Location* where) {
  static thread_local std::pair<const Location*, u64> last;
  std::pair now(where, launch_count());
  if (config().can_repeat && std::exchange(last, now) != now && is_first_report("unset", where))
    report_in_kernel("uninitialized-read", Severity::Error, where,
                     format("kernel %s reads a local variable before it is set, and the results "
                            "change with its value",
                            running.block->launch->kernel->name),
                     Certainty::Suspect);
  return config().fresh_bytes * 0x1'0000'0001;
}

void sim_use_undefined(Sink sink, const Location* where, Origin origin) {
  if (sink == Sink::Unknown) return checker().lose(origin);
  if (std::exchange(checker().last_used, origin) != origin)
    blame(origin,
          format(", and the value decides %s at %s",
                 sink == Sink::Branch ? "a branch" : "an address", describe(where).c_str()));
}

}  // namespace sim
