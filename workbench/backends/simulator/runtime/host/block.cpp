// A block's memory, and how its regions are run.
#include "block.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <string_view>
#include <utility>

#include "../checkers/watch.h"
#include "../services.h"
#include "fibers.h"
#include "lane_arrays.h"
#include "trace.h"
#include "upgrades.h"

namespace sim {

constinit thread_local Running running{};

namespace {

// More would gain little, and would take the lanes far apart in memory.
constexpr u32 kIterationsAtOnce = 8;
// A small overrun of shared memory is harmless on a GPU. A large one faults.
constexpr u64 kSharedSlack = 64 << 10;

char* reserve_shared() {
  char* start = reserve(Block::kSharedCapacity + 3 * kSharedSlack);
  mprotect(start, kSharedSlack, PROT_NONE);
  mprotect(start + 2 * kSharedSlack + Block::kSharedCapacity, kSharedSlack, PROT_NONE);
  return start + 2 * kSharedSlack;
}

template <typename T>
void put(u8* bytes, u64 offset, std::initializer_list<u32> values) {
  for (T value : values)
    memcpy(bytes + std::exchange(offset, offset + sizeof value), &value, sizeof value);
}

// The layouts are those of AMD's code object version 5, and of an HSA dispatch packet.
void write_amd_sizes(BlockInfo& info) {
  Dim3 grid = info.grid, block = info.block;
  put<u32>(info.implicit_arguments, 0, {grid.x, grid.y, grid.z});
  put<u16>(info.implicit_arguments, 12, {block.x, block.y, block.z});
  put<u16>(info.implicit_arguments, 64, {3});
  put<u32>(info.implicit_arguments, 120, {info.dynamic_shared_bytes});
  put<u16>(info.dispatch_packet, 2, {3, block.x, block.y, block.z});
  put<u32>(info.dispatch_packet, 12,
           {grid.x * block.x, grid.y * block.y, grid.z * block.z, 0,
            info.static_shared_bytes + info.dynamic_shared_bytes});
}

}  // namespace

Block::Block()
    : wave_size(config().device.wave_size),
      exchange(reinterpret_cast<Exchange*>(reserve(sizeof(Exchange)))),
      shared(reserve_shared()),
      watch(std::make_unique<Watch>(*this)),
      is_lockstep_(!config().device.is_nvidia),
      is_reversed_(config().reverse_order) {}

Block::~Block() = default;

void Block::prepare(const Launch& next, u32* grid_workspace) {
  launch = &next;
  threads = next.threads();
  const Kernel& kernel = *next.kernel;
  info = {next.grid,        next.block, {},    u32(kernel.shared_bytes), u32(next.shared_bytes),
          next.writer(),    1,          false, grid_workspace,           watch->windows(),
          watch->reached(), {},         {}};
  write_amd_sizes(info);
  if (kernel.frame_bytes > frame_capacity_) {
    if (frame_) munmap(frame_, frame_capacity_);
    frame_ = reserve(frame_capacity_ = kernel.frame_bytes);
  }
  if (kernel.needs_fibers && !fibers_) fibers_ = std::make_unique<Fibers>(*this);
  std::fill(exchange->site + threads, exchange->site + waves() * wave_size, kFinished);
  std::fill_n(at_barrier, std::size(at_barrier), 0);
  if (config().checks) clear_origins();
}

void Block::clear_origins() {
  std::fill(frame_ + launch->kernel->origins_offset, frame_ + launch->kernel->frame_bytes, 0);
  std::fill_n(exchange->value_origin, threads, 0);
  std::fill_n(exchange->result_origin, threads, 0);
}

void Block::start(u64 block_number, bool in_sample) {
  number = block_number;
  if (info.grid.y == 1 && info.grid.z == 1)
    info.index = {u32(number), 0, 0};
  else
    info.index = {u32(number % info.grid.x), u32(number / info.grid.x % info.grid.y),
                  u32(number / info.grid.x / info.grid.y)};
  const Kernel& kernel = *launch->kernel;
  if (u64 used = kernel.dynamic_shared_offset + launch->shared_bytes) make_fresh(shared, used);
  std::fill_n(early_arrivals_, std::size(early_arrivals_), 0);
  unwritten_site_ = 0;
  running.block = this;
  if (in_sample || is_sampled) watch->start_block(in_sample);
  if (kernel.needs_fibers) {
    for (u32 lane = 0; lane < threads; lane++) fibers_->start(lane);
  } else {
    run_lanes(*kernel.start, 0, threads);
  }
}

// Stops at the first call that gives false.
template <typename Call>
bool Block::for_rows(Call call, u32 lane, u32 count) {
  const char* arguments = launch->arguments.data();
  if (threads == info.block.x)
    return call(&info, arguments, shared, exchange, frame_, lane, count, lane, 0, 0, 1);
  for (Dim3 index = lane ? thread_index(lane) : Dim3{}; count; index.x = 0) {
    u32 in_row = std::min(count, info.block.x - index.x);
    u32 rows = index.x ? 1 : std::min(count / in_row, info.block.y - index.y);
    if (!call(&info, arguments, shared, exchange, frame_, lane, in_row, index.x, index.y, index.z,
              rows))
      return false;
    lane += in_row * rows;
    count -= in_row * rows;
    if ((index.y += rows) == info.block.y) index.y = 0, index.z++;
  }
  return true;
}

void Block::run_lanes(const Code& code, u32 lane, u32 count) {
  const Kernel& kernel = *launch->kernel;
  // Plain code may be slow, so it stops after each wave to see if it should be optimised. The rest
  // of the lanes must then take one iteration too, as lanes at a site agree on a loop's counter.
  bool was_plain = is_plain(kernel);
  for (u32 left = count, step; left; left -= step) {
    step = is_reversed_ ? 1 : is_plain(kernel) ? std::min(left, wave_size) : left;
    u32 first = lane + (is_reversed_ ? left - 1 : count - left);
    run_region(form_for(code, first, step, was_plain ? 1 : kIterationsAtOnce), first, step);
    if (plain_effort) charge_effort(kernel);
  }
  if (count == threads && !is_sampled && !kernel.has_polls)
    unwritten_site_ = code.next;
  else if (code.next)
    fill_words(exchange->site + lane, count, code.next - 1);
}

void Block::write_sites() {
  if (u32 next = std::exchange(unwritten_site_, 0)) fill_words(exchange->site, threads, next - 1);
}

Region* Block::form_for(const Code& code, u32 lane, u32 count, u32 iterations) {
  if (is_sampled) watch->note_effort(code, count);
  info.iterations = iterations;
  if (!code.unchecked || (is_sampled && watch->holds_undefined)) return code.checked;
  auto is_proven = [&] { return code.proof && for_rows(code.proof, lane, count); };
  if (!code.needs_checkers || is_proven()) return code.unchecked;
  // A proof may hold for one iteration where it does not for several.
  info.iterations = 1;
  bool is_clear =
      is_sampled ? !is_reversed_ && watch->passes_screen(code, lane, count) : is_proven();
  return is_clear ? code.unchecked : code.checked;
}

void Block::run_region(Region* region, u32 lane, u32 count) {
  for_rows([&](auto... arguments) { return region(arguments...), true; }, lane, count);
}

void Block::resume(u32 site, u32 lane, u32 count) {
  if (launch->kernel->needs_fibers) {
    while (count--) fibers_->resume(lane++);
  } else {
    run_lanes(*sim_module.sites.rows[site].resume, lane, count);
  }
}

bool Block::take_progress() { return std::exchange(exchange->progress, 0); }

u64 Block::state_hash() const {
  std::hash<std::string_view> hash;
  u64 sites = hash({reinterpret_cast<const char*>(exchange->site), threads * sizeof(u32)});
  if (launch->kernel->needs_fibers) return sites ^ fibers_->switches();  // Their state is unknown.
  return sites * 31 + hash({frame_, launch->kernel->frame_bytes});
}

Dim3 Block::thread_index(u32 lane) const {
  return {lane % info.block.x, lane / info.block.x % info.block.y,
          lane / info.block.x / info.block.y};
}

std::string Block::describe(u32 lane) const {
  return format("kernel %s, block %s thread %s", launch->kernel->name,
                sim::describe(info.index).c_str(), sim::describe(thread_index(lane)).c_str());
}

bool Block::holds_private(const void* address) const {
  auto* byte = static_cast<const char*>(address);
  return u64(byte - frame_) < frame_capacity_ || (fibers_ && fibers_->holds(byte));
}

const BlockInfo* sim_info() { return &running.block->info; }
const char* sim_arguments() { return running.block->launch->arguments.data(); }
char* sim_shared() { return running.block->shared; }
Exchange* sim_exchange() { return running.block->exchange; }
u32 sim_lane() { return running.lane; }
u32 sim_x() { return running.thread.x; }
u32 sim_y() { return running.thread.y; }
u32 sim_z() { return running.thread.z; }
void sim_enter_lane(u32 lane, u32 x, u32 y, u32 z) { running = {running.block, lane, {x, y, z}}; }

}  // namespace sim
