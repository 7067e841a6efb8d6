// Each chain of work (see host/order.h) keeps the last use of each kind that it made of each byte.
// A new use is compared only with the chains that it does not come after, so one stream costs no
// comparison at all.
#include "stream_order.h"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <cstring>
#include <set>
#include <span>
#include <utility>

#include "../host/process.h"
#include "../host/threads.h"
#include "../host/trace.h"
#include "pages.h"
#include "range_map.h"

namespace sim {
namespace {

// Work that writes at most this much keeps the values, since equal ones need no order.
constexpr u64 kMostKeptBytes = 16 << 10;

// A piece of work, or one access in host code.
struct Actor {
  enum Kind { Device, Host, Callback };

  Kind kind;
  std::string name;
  Place place;
  Moment moment;
  Clock clock;
  const char* deed = nullptr;  // "free" or "allocate", for one that does not just write.
};

struct Use {
  std::shared_ptr<const Actor> actor;
  const Location* where;
  bool is_exact;
  const char* values_start = nullptr;
  std::shared_ptr<std::string> values = {};

  bool operator==(const Use&) const = default;
};

enum Mode { kWrites = 1, kAtomic = 2, kModes = 4 };
int mode_of(const Touch& touch) { return touch.writes * kWrites | touch.is_atomic * kAtomic; }
bool conflicts(int a, int b) { return (a | b) & kWrites && !(a & b & kAtomic); }

struct Chain {
  u64 last = 0;  // The number of its last piece of work with a use.
  std::array<RangeMap<Use>, kModes> uses = {};
};
std::map<u32, Chain>& chains() { return forever<std::map<u32, Chain>>(); }

bool follows_host = false;

// Calls `visit(start, end, mode, use)` for the uses of a range that `clock` does not come after.
template <typename Visit>
void visit_unordered(const Clock& clock, const char* start, u64 size, Visit visit) {
  for (auto& [number, chain] : chains())
    if (!clock.covers(Moment{number, chain.last}))
      for (int mode = 0; mode < kModes; mode++)
        chain.uses[mode].any(start, start + size, [&](auto* from, auto* to, const Use& use) {
          if (!clock.covers(use.actor->moment)) visit(from, to, mode, use);
          return false;
        });
}

bool is_used_unordered(const Clock& clock, const char* start, u64 size, int mode) {
  return std::ranges::any_of(chains(), [&](auto& chain) {
    return !clock.covers(Moment{chain.first, chain.second.last}) &&
           chain.second.uses[mode].any(start, start + size, [&](auto*, auto*, const Use& use) {
             return !clock.covers(use.actor->moment);
           });
  });
}

// An access of at most kLongestTested bytes tests only the page on which it starts.
void watch(const char* start, u64 size, u8 bits) {
  change_pages(start - kLongestTested, size + kLongestTested, 0, bits);
}

void remember(const Touch& touch, Use use) {
  Moment moment = use.actor->moment;
  Chain& chain = chains()[moment.chain];
  chain.last = std::max(chain.last, moment.number);
  chain.uses[mode_of(touch)].set(touch.start, touch.start + touch.size, std::move(use));
  Allocation* allocation = find_allocation(touch.start);
  if (allocation && allocation->is_on_device()) return;
  watch(touch.start, touch.size, touch.writes ? kWatchReads : kWatchWrites);
  if (!allocation || allocation->space == Space::Registered) watches_ordinary_memory = true;
}

struct Side {
  const Actor& actor;
  const Location* where;
  bool writes;

  const char* verb() const { return actor.deed ? actor.deed : writes ? "write" : "read"; }
  std::string line() const { return where ? " (at " + describe(where) + ")" : ""; }
};

std::string name_of(const char* address) {
  const Allocation* allocation = find_allocation(address);
  if (!allocation || allocation->tags.empty()) return "memory";
  auto after = allocation->tags.upper_bound(address - allocation->start);
  return format("'%s'", (after == allocation->tags.begin() ? after : --after)->second.name);
}

// The report goes on the line of `own`.
void report_conflict(const char* address, const Side& own, const Side& other) {
  bool is_host = own.actor.kind == Actor::Host;
  bool frees = !strcmp(own.verb(), "free");
  const char* rule = frees || (is_host && !other.writes) ? "buffer-in-use"
                     : is_host                           ? "unsynchronized-result"
                                                         : "stream-race";
  if (is_reported(rule, own.actor.place, other.actor.place)) return;
  const char* advice = is_host ? "wait for its stream or for an event first"
                               : "put both in one stream, or order them with an event";
  report_at(rule, own.actor.place, other.actor.place,
            format("%s %ss %s%s while %s%s {other} may still %s it%s; %s", own.actor.name.c_str(),
                   own.verb(), name_of(address).c_str(), own.line().c_str(),
                   other.actor.name.c_str(), other.actor.kind == Actor::Device ? " from" : " at",
                   other.verb(), other.line().c_str(), advice));
}

void suspect(const Actor& work, const char* address, Place place) {
  if (config().can_repeat && is_first_at("too early", {place, 0}))
    event_at(
        "unsynchronized-result", place, work.place,
        format("the results change if %s from {other} runs as late as it may, so host code uses "
               "%s too early; wait for its stream or for an event first",
               work.name.c_str(), name_of(address).c_str()))
        .number("is_suspect", 1)
        .or_print("")
        .write();
}

bool holds_same_values(const Use& use, const char* start, const char* end) {
  return use.values && !memcmp(use.values->data() + (start - use.values_start), start, end - start);
}

// `actor` is only called on a conflict, since it is costly for the host's accesses.
template <typename GetActor>
void check(const Touch& touch, const Clock& clock, bool has_written, GetActor actor) {
  visit_unordered(
      clock, touch.start, touch.size, [&](auto* start, auto* end, int mode, const Use& use) {
        if (!conflicts(mode, mode_of(touch))) return;
        if (!use.is_exact || !touch.is_exact) return ask_for_all_checks();
        // A pool takes memory back in any state.
        if (use.actor->deed && actor()->deed && actor()->kind == Actor::Host) return;
        if (has_written && holds_same_values(use, start, end)) return;
        Side own{*actor(), touch.where, touch.writes}, other{*use.actor, use.where, bool(mode & 1)};
        // The order of the host's own threads is not the runtime's matter, and nor is that of two
        // callbacks on ordinary memory.
        if (own.actor.kind != Actor::Device && own.actor.kind == other.actor.kind &&
            (own.actor.kind == Actor::Host || !find_allocation(start)))
          return;
        if (other.actor.kind == Actor::Host)
          report_conflict(start, other, own);
        else
          report_conflict(start, own, other);
      });
}

// A reader that waits for a value comes after the work that wrote it.
bool wait_for_writers(Clock& clock, const Touch& touch, bool takes_plain_writes) {
  bool has_waited = false;
  visit_unordered(clock, touch.start, touch.size, [&](auto*, auto*, int mode, const Use& use) {
    if (mode & kWrites && (takes_plain_writes || mode & kAtomic))
      clock.join(use.actor->clock), has_waited = true;
  });
  if (has_waited) clock.add_implied();
  return has_waited;
}

// Each access in the code has one actor, for as long as no clock moves.
std::shared_ptr<const Actor> host_actor(const void* site, bool frees) {
  struct Known {
    const Clock* owner = nullptr;
    Clock own, all;
    Moment moment = {};
    std::map<const void*, std::shared_ptr<Actor>> actors;
  };
  Known& known = forever<Known>();
  Clock& clock = host_clock();
  const Callback* callback = running_callback();
  if (known.owner != &clock || !known.own.covers(clock) || !known.all.covers(everything())) {
    Moment moment = callback ? callback->moment : follows_host ? clock.advance() : Moment{};
    known = {&clock, clock, everything(), moment, {}};
  }
  std::shared_ptr<Actor>& actor = known.actors[site];
  if (!actor)
    actor = std::make_shared<Actor>(Actor{callback ? Actor::Callback : Actor::Host,
                                          callback ? "a host callback" : "host code", here(),
                                          known.moment, clock, frees ? "free" : nullptr});
  return actor;
}

// Nothing is done to the table when the host waits. Each page is let go when it is next touched.
void stop_watching_if_finished(const char* start, u64 size) {
  for (u64 page = u64(start) & -kPageBytes; page < u64(start) + size; page += kPageBytes) {
    auto* first = reinterpret_cast<const char*>(page);
    if (!(page_bits(first, 1) & (kWatchReads | kWatchWrites))) continue;
    u8 needed = 0;
    for (int mode = 0; mode < kModes; mode++)
      if (is_used_unordered(host_clock(), first, kPageBytes + kLongestTested, mode))
        needed |= mode & kWrites ? kWatchReads : kWatchWrites;
    change_pages(first, 1, kWatchReads | kWatchWrites, needed);
  }
}

// The library keeps these in the program's own data.
bool is_standard_stream(const char* address) {
  constexpr u64 kBytes = 272;
  static const std::array streams{dlsym(RTLD_DEFAULT, "_ZSt4cout"),
                                  dlsym(RTLD_DEFAULT, "_ZSt4cerr"),
                                  dlsym(RTLD_DEFAULT, "_ZSt4clog")};
  return std::ranges::any_of(streams, [&](void* it) { return u64(address) - u64(it) < kBytes; });
}

// The program itself comes first, and ends the search.
int watch_global_variables(dl_phdr_info* program, size_t, void*) {
  for (const auto& segment : std::span(program->dlpi_phdr, program->dlpi_phnum))
    if (segment.p_type == PT_LOAD && segment.p_flags & PF_W)
      watch(reinterpret_cast<char*>(program->dlpi_addr + segment.p_vaddr), segment.p_memsz,
            kWatchReads);
  return 1;
}

}  // namespace

void check_order(const Work& work, Moment moment, Clock clock, const std::vector<Touch>& touches) {
  clock.add_implied();
  u64 written = 0;
  for (const Touch& touch : touches) {
    written += touch.writes * touch.size;
    bool is_flag = !touch.writes && touch.size <= sizeof(u64);
    if (work.polls && touch.is_atomic && wait_for_writers(clock, touch, is_flag))
      imply(moment, clock);
  }
  const char* deed = work.kind == Work::Free       ? "free"
                     : work.kind == Work::Allocate ? "allocate"
                                                   : nullptr;
  auto actor = std::make_shared<const Actor>(
      Actor{Actor::Device, work.name, work.place, moment, clock, deed});
  auto stores = [&](const Touch& touch) { return touch.writes && !touch.is_atomic && !deed; };
  for (const Touch& touch : touches) check(touch, clock, stores(touch), [&] { return actor; });
  for (const Touch& touch : touches) {
    Use use{actor, touch.where, touch.is_exact};
    if (stores(touch) && touch.is_exact && written <= kMostKeptBytes)
      use.values = std::make_shared<std::string>(use.values_start = touch.start, touch.size);
    remember(touch, std::move(use));
    // A project's own build may give any of its host code to another compiler.
    if (const Allocation* allocation = find_allocation(touch.start);
        sim_own_conditions && allocation && !allocation->is_on_device())
      suspect(*actor, touch.start, work.place);
  }
}

bool is_written_unordered(const Clock& clock, const Touch& touch) {
  return is_used_unordered(clock, touch.start, touch.size, kWrites) ||
         is_used_unordered(clock, touch.start, touch.size, kWrites | kAtomic);
}

void suspect_unseen_use(const char* start, u64 size) {
  visit_unordered(host_clock(), start, size, [&](auto* from, auto*, int, const Use& use) {
    if (use.actor->kind == Actor::Device) suspect(*use.actor, from, here());
  });
  if (!follows_host) stop_watching_if_finished(start, size);
}

void check_host_access(const char* start, u64 size, HostAccess kind, const void* site, bool frees) {
  Touch touch{start,
              size,
              kind == HostAccess::Write || kind == HostAccess::Signal,
              kind >= HostAccess::Poll,
              true,
              nullptr};
  if (kind == HostAccess::Poll) {
    if (wait_for_writers(host_clock(), touch, true) && running_callback())
      imply(running_callback()->moment, host_clock());
  } else if (!is_standard_stream(start)) {
    check(touch, host_clock(), false, [&] { return host_actor(site, frees); });
    if (follows_host) remember(touch, {host_actor(site, frees), nullptr, true});
  }
  if (!follows_host) stop_watching_if_finished(start, size);
}

void follow_host_accesses(bool is_needed) {
  if (!config().checks || std::exchange(follows_host, is_needed) || !is_needed) return;
  for (const auto& [start, allocation] : allocations())
    if (!allocation.is_freed && !allocation.is_on_device())
      watch(start, allocation.size, kWatchReads);
}

bool is_following_host() { return follows_host; }

void follow_callback_data(const void* argument) {
  if (!config().checks) return;
  watches_ordinary_memory = true;
  dl_iterate_phdr(watch_global_variables, nullptr);
  if (u64(argument) > kPageBytes)
    watch(static_cast<const char*>(argument), kPageBytes, kWatchReads);
}

void forget_finished_work() {
  if (follows_host || has_other_threads()) return;
  std::erase_if(chains(), [](const auto& chain) {
    return host_clock().covers(Moment{chain.first, chain.second.last});
  });
}

void forget_uses(const void* start, u64 size) {
  auto* first = static_cast<const char*>(start);
  for (auto& [number, chain] : chains())
    for (RangeMap<Use>& uses : chain.uses) uses.erase(first, first + size);
}

}  // namespace sim
