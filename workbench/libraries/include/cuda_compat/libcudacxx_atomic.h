// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// libcu++'s cuda::atomic and cuda::atomic_ref, for host and device code.
#pragma once

#include "libcudacxx_std.h"
#include "memory_access.h"

namespace cuda {

enum thread_scope {
  thread_scope_system = __HIP_MEMORY_SCOPE_SYSTEM,
  thread_scope_device = __HIP_MEMORY_SCOPE_AGENT,
  thread_scope_block = __HIP_MEMORY_SCOPE_WORKGROUP,
  thread_scope_thread = __HIP_MEMORY_SCOPE_SINGLETHREAD,
};

enum class memory_order {
  relaxed = __ATOMIC_RELAXED,
  consume = __ATOMIC_CONSUME,
  acquire = __ATOMIC_ACQUIRE,
  release = __ATOMIC_RELEASE,
  acq_rel = __ATOMIC_ACQ_REL,
  seq_cst = __ATOMIC_SEQ_CST,
};

constexpr memory_order memory_order_relaxed = memory_order::relaxed;
constexpr memory_order memory_order_consume = memory_order::consume;
constexpr memory_order memory_order_acquire = memory_order::acquire;
constexpr memory_order memory_order_release = memory_order::release;
constexpr memory_order memory_order_acq_rel = memory_order::acq_rel;
constexpr memory_order memory_order_seq_cst = memory_order::seq_cst;

CUDA_COMPAT_INLINE void atomic_thread_fence(memory_order order,
                                            thread_scope scope = thread_scope_system) {
  if (scope == thread_scope_thread)
    __atomic_signal_fence(int(order));
  else if (scope == thread_scope_block)
    __scoped_atomic_thread_fence(int(order), __MEMORY_SCOPE_WRKGRP);
  else if (scope == thread_scope_device)
    __scoped_atomic_thread_fence(int(order), __MEMORY_SCOPE_DEVICE);
  else
    __scoped_atomic_thread_fence(int(order), __MEMORY_SCOPE_SYSTEM);
}

CUDA_COMPAT_INLINE void atomic_signal_fence(memory_order order) {
  __atomic_signal_fence(int(order));
}

// The operations of both classes. `Storage` is a `T`, or a reference to one.
template <class T, thread_scope Scope, class Storage>
class AtomicOperations {
  static_assert(sizeof(T) == sizeof(cuda_compat::Word<sizeof(T)>),
                "atomics have 1, 2, 4 or 8 bytes");
  typedef cuda_compat::Word<sizeof(T)> __attribute__((may_alias)) Bits;
  using Step = std::conditional_t<std::is_pointer<T>::value, ptrdiff_t, T>;

 public:
  using value_type = T;
  static constexpr bool is_always_lock_free = true;

  AtomicOperations() = default;
  constexpr AtomicOperations(Storage value) : value_(value) {}
  constexpr bool is_lock_free() const { return true; }

  CUDA_COMPAT_INLINE T load(memory_order order = memory_order_seq_cst) const {
    return cuda_compat::from_bits<T>(__hip_atomic_load(bits(), int(order), Scope));
  }
  CUDA_COMPAT_INLINE void store(T value, memory_order order = memory_order_seq_cst) const {
    __hip_atomic_store(bits(), cuda_compat::to_bits(value), int(order), Scope);
  }
  CUDA_COMPAT_INLINE T exchange(T value, memory_order order = memory_order_seq_cst) const {
    return cuda_compat::from_bits<T>(
        __hip_atomic_exchange(bits(), cuda_compat::to_bits(value), int(order), Scope));
  }
  CUDA_COMPAT_INLINE bool compare_exchange_strong(T& expected, T value, memory_order success,
                                                  memory_order failure) const {
    return __hip_atomic_compare_exchange_strong(bits(), reinterpret_cast<Bits*>(&expected),
                                                cuda_compat::to_bits(value), int(success),
                                                int(failure), Scope);
  }
  CUDA_COMPAT_INLINE bool compare_exchange_strong(T& expected, T value,
                                                  memory_order order = memory_order_seq_cst) const {
    const memory_order failure = order == memory_order_acq_rel   ? memory_order_acquire
                                 : order == memory_order_release ? memory_order_relaxed
                                                                 : order;
    return compare_exchange_strong(expected, value, order, failure);
  }
  template <class... Orders>
  CUDA_COMPAT_INLINE bool compare_exchange_weak(T& expected, T value, Orders... orders) const {
    return compare_exchange_strong(expected, value, orders...);
  }

  CUDA_COMPAT_INLINE T fetch_add(Step step, memory_order order = memory_order_seq_cst) const {
    return add(step, order, std::integral_constant<bool, std::is_arithmetic<T>::value>());
  }
  CUDA_COMPAT_INLINE T fetch_sub(Step step, memory_order order = memory_order_seq_cst) const {
    return fetch_add(-step, order);
  }
#define CUDA_COMPAT_FETCH(name)                                                         \
  CUDA_COMPAT_INLINE T name(T value, memory_order order = memory_order_seq_cst) const { \
    return __hip_atomic_##name(address(), value, int(order), Scope);                    \
  }
  CUDA_COMPAT_FETCH(fetch_and)
  CUDA_COMPAT_FETCH(fetch_or)
  CUDA_COMPAT_FETCH(fetch_xor)
  CUDA_COMPAT_FETCH(fetch_min)
  CUDA_COMPAT_FETCH(fetch_max)

  // Waiting polls, so there is nobody to notify.
  CUDA_COMPAT_INLINE void wait(T old, memory_order order = memory_order_seq_cst) const {
    while (cuda_compat::to_bits(load(order)) == cuda_compat::to_bits(old)) {
    }
  }
  CUDA_COMPAT_INLINE void notify_one() const {}
  CUDA_COMPAT_INLINE void notify_all() const {}

  CUDA_COMPAT_INLINE operator T() const { return load(); }
  CUDA_COMPAT_INLINE T operator++(int) const { return fetch_add(1); }
  CUDA_COMPAT_INLINE T operator--(int) const { return fetch_sub(1); }
  CUDA_COMPAT_INLINE T operator++() const { return *this += 1; }
  CUDA_COMPAT_INLINE T operator--() const { return *this -= 1; }
  CUDA_COMPAT_INLINE T operator+=(Step step) const { return fetch_add(step) + step; }
  CUDA_COMPAT_INLINE T operator-=(Step step) const { return fetch_sub(step) - step; }
  CUDA_COMPAT_INLINE T operator&=(T value) const { return fetch_and(value) & value; }
  CUDA_COMPAT_INLINE T operator|=(T value) const { return fetch_or(value) | value; }
  CUDA_COMPAT_INLINE T operator^=(T value) const { return fetch_xor(value) ^ value; }

 private:
  CUDA_COMPAT_INLINE T* address() const { return const_cast<T*>(&value_); }
  CUDA_COMPAT_INLINE Bits* bits() const { return (Bits*)&value_; }
  CUDA_COMPAT_INLINE T add(Step step, memory_order order,
                           std::true_type /* is_arithmetic */) const {
    return __hip_atomic_fetch_add(address(), step, int(order), Scope);
  }
  CUDA_COMPAT_INLINE T add(Step step, memory_order order, std::false_type) const {
    return cuda_compat::atomic_update(address(), [=](T x) { return x + step; }, Scope, int(order));
  }

  alignas(std::is_reference<Storage>::value ? sizeof(T*) : sizeof(T)) Storage value_;
};

template <class T, thread_scope Scope = thread_scope_system>
struct atomic : AtomicOperations<T, Scope, T> {
  atomic() = default;
  constexpr atomic(T value) : AtomicOperations<T, Scope, T>(value) {}
  atomic(const atomic&) = delete;
  atomic& operator=(const atomic&) = delete;
  CUDA_COMPAT_INLINE T operator=(T value) { return this->store(value), value; }
};

template <class T, thread_scope Scope = thread_scope_system>
struct atomic_ref : AtomicOperations<std::remove_cv_t<T>, Scope, std::remove_cv_t<T>&> {
  static constexpr size_t required_alignment = sizeof(T);
  constexpr explicit atomic_ref(T& object)
      : atomic_ref::AtomicOperations(const_cast<std::remove_cv_t<T>&>(object)) {}
  CUDA_COMPAT_INLINE std::remove_cv_t<T> operator=(T value) const {
    return this->store(value), value;
  }
};

namespace std {

using cuda::atomic;
using cuda::atomic_ref;
using cuda::atomic_signal_fence;
using cuda::atomic_thread_fence;
using cuda::memory_order;
using cuda::memory_order_acq_rel;
using cuda::memory_order_acquire;
using cuda::memory_order_consume;
using cuda::memory_order_relaxed;
using cuda::memory_order_release;
using cuda::memory_order_seq_cst;

using atomic_bool = atomic<bool>;
using atomic_int = atomic<int>;
using atomic_uint = atomic<unsigned>;
using atomic_llong = atomic<long long>;
using atomic_ullong = atomic<unsigned long long>;
using atomic_size_t = atomic<size_t>;

}  // namespace std
}  // namespace cuda
