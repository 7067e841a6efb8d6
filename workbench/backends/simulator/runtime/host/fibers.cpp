#include "fibers.h"

#include <sys/mman.h>

#include "../services.h"

namespace sim {

static thread_local Fibers* active;

Fibers::Fibers(Block& block)
    : block_(block), stacks_(reserve(kMaxLanes * kStackBytes)), lanes_(kMaxLanes) {
  for (u32 lane = 0; lane < kMaxLanes; lane++)
    mprotect(stacks_ + lane * kStackBytes, kPageBytes, PROT_NONE);
}

void Fibers::run_lane() {
  Block& block = *running.block;
  block.run_region(block.launch->kernel->start->checked, running.lane, 1);
  active->suspend(kFinished);
}

void Fibers::start(u32 lane) {
  ucontext_t& context = lanes_[lane];
  getcontext(&context);
  context.uc_stack.ss_sp = stacks_ + lane * kStackBytes;
  context.uc_stack.ss_size = kStackBytes;
  makecontext(&context, run_lane, 0);
  resume(lane);
}

void Fibers::resume(u32 lane) {
  active = this;
  switches_++;
  running = {&block_, lane, block_.thread_index(lane)};
  swapcontext(&scheduler_, &lanes_[lane]);
}

void Fibers::suspend(u32 site) {
  block_.exchange->site[running.lane] = site;
  swapcontext(&lanes_[running.lane], &scheduler_);
}

void sim_suspend(u32 site) { active->suspend(site); }

}  // namespace sim
