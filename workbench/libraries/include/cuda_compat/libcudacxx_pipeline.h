// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// libcu++'s cuda::barrier, cuda::pipeline and cuda::memcpy_async.
//
// Copies are complete when they return. Waiting polls, and the lanes of a wavefront move in
// lockstep: they must not wait for each other from different branches.
#pragma once

#include "libcudacxx_atomic.h"

namespace cuda {

// ---- Barriers ----------------------------------------------------------------------------------

struct NoCompletion {
  constexpr void operator()() const {}
};

template <thread_scope Scope, class Completion = NoCompletion>
class barrier {
 public:
  using arrival_token = uint64_t;

  barrier() = default;
  constexpr barrier(ptrdiff_t count, Completion completion = Completion())
      : expected_(count), pending_(count), phase_(0), completion_(completion) {}
  CUDA_COMPAT_INLINE friend void init(barrier* self, ptrdiff_t count,
                                      Completion completion = Completion()) {
    new (self) barrier(count, completion);
  }

  CUDA_COMPAT_INLINE arrival_token arrive(ptrdiff_t count = 1) {
    const unsigned phase = phase_.load(memory_order_relaxed);
    if (pending_.fetch_sub(count, memory_order_acq_rel) == count) {
      completion_();
      pending_.store(expected_.load(memory_order_relaxed), memory_order_relaxed);
      phase_.store(phase + 1, memory_order_release);
    }
#ifdef __HIP_DEVICE_COMPILE__
    __builtin_amdgcn_wave_barrier();  // The last lane to arrive must finish before others poll.
#endif
    return phase;
  }
  CUDA_COMPAT_INLINE void wait(arrival_token&& phase) const {
    phase_.wait(phase, memory_order_acquire);
  }
  CUDA_COMPAT_INLINE void wait_parity(bool parity) const {
    while (phase_.load(memory_order_acquire) % 2 == parity) {
    }
  }
  CUDA_COMPAT_INLINE void arrive_and_wait() { wait(arrive()); }
  CUDA_COMPAT_INLINE void arrive_and_drop() {
    expected_.fetch_sub(1, memory_order_relaxed);
    arrive();
  }

 private:
  atomic<int, Scope> expected_, pending_;
  atomic<unsigned, Scope> phase_;
  Completion completion_;
};

namespace std {
template <class Completion = NoCompletion>
using barrier = cuda::barrier<thread_scope_system, Completion>;
}  // namespace std

// ---- Pipelines ---------------------------------------------------------------------------------

enum class pipeline_role { producer, consumer };

// How often a stage has been committed and released, over all threads and rounds.
template <thread_scope Scope>
struct PipelineStage {
  atomic<unsigned, Scope> committed, released;
};

template <thread_scope Scope, uint8_t Stages>
struct pipeline_shared_state {
  PipelineStage<Scope> stages[Stages];
  atomic<unsigned, Scope> producers;
};

template <thread_scope Scope>
class pipeline {
 public:
  __device__ pipeline(PipelineStage<Scope>* stages, unsigned count, unsigned producers,
                      unsigned consumers)
      : stages_(stages), count_(count), producers_(producers), consumers_(consumers) {}

  __device__ void producer_acquire() {
    await(stages_[head_ % count_].released, head_ / count_ * consumers_);
  }
  __device__ void producer_commit() {
    stages_[head_++ % count_].committed.fetch_add(1, memory_order_release);
  }
  __device__ void consumer_wait() {
    await(stages_[tail_ % count_].committed, (tail_ / count_ + 1) * producers_);
  }
  __device__ void consumer_release() {
    stages_[tail_++ % count_].released.fetch_add(1, memory_order_release);
  }

 private:
  __device__ static void await(const atomic<unsigned, Scope>& counter, unsigned wanted) {
    while (int(counter.load(memory_order_acquire) - wanted) < 0) __builtin_amdgcn_s_sleep(1);
  }

  PipelineStage<Scope>* stages_;
  unsigned count_, producers_, consumers_, head_ = 0, tail_ = 0;
};

// A thread never has to wait for its own copies.
template <>
class pipeline<thread_scope_thread> {
 public:
  constexpr void producer_acquire() {}
  constexpr void producer_commit() {}
  constexpr void consumer_wait() {}
  constexpr void consumer_release() {}
  constexpr bool quit() { return true; }
};

constexpr pipeline<thread_scope_thread> make_pipeline() { return {}; }

template <uint8_t Prior>
constexpr void pipeline_consumer_wait_prior(pipeline<thread_scope_thread>&) {}

template <thread_scope Scope, class Completion>
constexpr void pipeline_producer_commit(pipeline<thread_scope_thread>&,
                                        barrier<Scope, Completion>&) {}

// Every thread of the group both produces and consumes.
template <class Group, thread_scope Scope, uint8_t Stages>
__device__ pipeline<Scope> make_pipeline(const Group& group,
                                         pipeline_shared_state<Scope, Stages>* state) {
  if (group.thread_rank() == 0) {
    for (auto& stage : state->stages) stage.committed = stage.released = 0;
    state->producers = 0;
  }
  group.sync();
  return pipeline<Scope>(state->stages, Stages, group.size(), group.size());
}

template <class Group, thread_scope Scope, uint8_t Stages>
__device__ pipeline<Scope> make_pipeline(const Group& group,
                                         pipeline_shared_state<Scope, Stages>* state,
                                         size_t producers) {
  make_pipeline(group, state);
  return pipeline<Scope>(state->stages, Stages, producers, group.size() - producers);
}

template <class Group, thread_scope Scope, uint8_t Stages>
__device__ pipeline<Scope> make_pipeline(const Group& group,
                                         pipeline_shared_state<Scope, Stages>* state,
                                         pipeline_role role) {
  make_pipeline(group, state);
  state->producers += role == pipeline_role::producer;
  group.sync();
  const unsigned producers = state->producers;
  return pipeline<Scope>(state->stages, Stages, producers, group.size() - producers);
}

// ---- Copies ------------------------------------------------------------------------------------

// A size, with the promise that it and both addresses are multiples of `Alignment`.
template <size_t Alignment>
struct aligned_size_t {
  static constexpr size_t align = Alignment;
  size_t value;
  constexpr explicit aligned_size_t(size_t size) : value(size) {}
  constexpr operator size_t() const { return value; }
};

template <class Size>
constexpr size_t promised_alignment = 1;
template <size_t Alignment>
constexpr size_t promised_alignment<aligned_size_t<Alignment>> = Alignment < 16 ? Alignment : 16;

// Copies every `threads`-th piece, from the `rank`-th on.
template <class T, class Size>
__device__ void copy_share(T* target, const void* source, Size size, size_t rank, size_t threads) {
  constexpr size_t natural = alignof(std::conditional_t<std::is_void<T>::value, char, T>);
  constexpr size_t piece = promised_alignment<Size> > natural ? promised_alignment<Size> : natural;
  for (size_t at = rank * piece; at < size_t(size); at += threads * piece) {
    if (at + piece <= size_t(size))
      cuda_compat::copy_or_zero<piece>((char*)target + at, (const char*)source + at);
    else
      __builtin_memcpy((char*)target + at, (const char*)source + at, size_t(size) - at);
  }
}

template <class T, class Size, class BarrierOrPipeline>
__device__ void memcpy_async(T* target, const void* source, Size size, BarrierOrPipeline&) {
  copy_share(target, source, size, 0, 1);
}

template <class Group, class T, class Size, class BarrierOrPipeline>
__device__ void memcpy_async(const Group& group, T* target, const void* source, Size size,
                             BarrierOrPipeline&) {
  copy_share(target, source, size, group.thread_rank(), group.size());
}

}  // namespace cuda
