// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// Launches from device code, which HIP lacks.
//
// A kernel cannot wait for its children. So its launches only write records to a queue, and the
// host starts them when the kernel has ended: in the order of the records, each with all that it
// launches in turn, and tail launches last. That order suits all streams and events.
#pragma once

#ifdef __HIP__  // Plain C++ may read a macro that names these.

#include <hip/hip_runtime.h>
#include <stdio.h>
#include <stdlib.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

// `CUDA_COMPAT_CHILD(kernel)(grid, block, shared, stream)(arguments)` is a launch in device code.
#define CUDA_COMPAT_CHILD(...)                                                                   \
  cuda_compat::children::site_of<cuda_compat::children::hash(                                    \
      __PRETTY_FUNCTION__, cuda_compat::children::hash(#__VA_ARGS__))>(                          \
      [] __host__(const cuda_compat::children::Shape& cuda_compat_shape,                         \
                  auto&... cuda_compat_values) {                                                 \
        __VA_ARGS__<<<cuda_compat_shape.grid, cuda_compat_shape.block, cuda_compat_shape.shared, \
                      cuda_compat_shape.stream>>>(cuda_compat_values...);                        \
      })

#define CUDA_COMPAT_TAIL_STREAM ((hipStream_t)3)
#define CUDA_COMPAT_FIRE_AND_FORGET_STREAM ((hipStream_t)4)

namespace cuda_compat {
namespace children {

constexpr size_t kAlignment = 64, kLeastQueueBytes = 8 << 20;
constexpr unsigned kMostFailures = 1024;

struct Shape {
  dim3 grid, block;
  size_t shared;
  hipStream_t stream;
};

// The launch's arguments follow it.
struct alignas(kAlignment) Record {
  Shape shape;
  unsigned site;
};

struct Counts {
  unsigned long long records, failures;
};

// What the running grid has asked for. Its records follow.
struct alignas(kAlignment) Queue {
  Counts counts;
  unsigned long long failed[kMostFailures];  // A thread's number, and its error in the low bits.
};

// What a launch site knows on the device. It has no queue but while the host waits for children.
struct Connection {
  Queue* queue;
  size_t capacity, record_bytes;
  unsigned site;
};

// What the host knows of it.
struct Site {
  const void* connection;
  size_t argument_bytes;
  void (*start)(const Shape&, char* arguments);
};

inline std::vector<Site>& sites() {
  static std::vector<Site> all;
  return all;
}

inline size_t& pending_limit() {
  static size_t limit = 2048;
  return limit;
}

template <size_t Index, class T>
struct Argument {
  T value;
};

template <class Indices, class... T>
struct Arguments;

template <size_t... Index, class... T>
struct Arguments<std::index_sequence<Index...>, T...> : Argument<Index, T>... {
  __device__ explicit Arguments(const T&... values) : Argument<Index, T>{values}... {}

  // A launcher captures nothing, so any bytes serve as one.
  template <class Launcher>
  static void start(const Shape& shape, char* bytes) {
    Arguments& all = *reinterpret_cast<Arguments*>(bytes);
    (*reinterpret_cast<Launcher*>(bytes))(shape, static_cast<Argument<Index, T>&>(all).value...);
  }
};

[[noreturn]] inline void stop(const char* problem, const char* detail = "") {
  fprintf(stderr, "A kernel that launches kernels cannot go on: %s%s\n", problem, detail);
  abort();
}

using Key = unsigned long long;

__host__ __device__ constexpr Key hash(const char* text, Key key = 14695981039346656037ull) {
  for (; *text; text++) key = (key ^ *text) * 1099511628211ull;
  return key;
}

// Clang's two passes mangle a kernel's lambdas differently, but print them alike.
template <class... T>
__host__ __device__ constexpr Key key_of(Key place) {
  return hash(__PRETTY_FUNCTION__, place);
}

// Files may have their own device code, so each has its own connections.
namespace {

template <Key>
__attribute__((used)) __device__ Connection connection;

// To name `Used` makes the host enlist the site as the program starts.
template <Key key, size_t bytes = 0, void (*start)(const Shape&, char*) = nullptr>
struct Enlisted {
  static const bool done;
  using Used = std::integral_constant<const bool*, &done>;
};
template <Key key, size_t bytes, void (*start)(const Shape&, char*)>
const bool Enlisted<key, bytes, start>::done =
    (sites().push_back({&connection<key>, bytes, start}), true);

template <Key place, class Launcher, class... T>
struct LaunchSite {
  using Values = Arguments<std::index_sequence_for<T...>, T...>;
  static_assert(alignof(Values) <= kAlignment, "an argument is aligned too strictly");
  static constexpr Key key = key_of<Launcher, T...>(place);
  using Used = typename Enlisted<key, sizeof(Values), &Values::template start<Launcher>>::Used;
};

template <int Any>
__device__ Queue* open_queue() {
  return connection<sizeof(typename Enlisted<Any>::Used) * 0>.queue;
}

__device__ inline unsigned long long own_mark() {
  using Number = unsigned long long;
  Number block = (Number(blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  return (block * 1024 + (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) << 10;
}

// The entry with this thread's last error, if it has one.
__device__ inline unsigned long long* own_failure(Queue& queue) {
  unsigned long long count = atomicAdd(&queue.counts.failures, 0);
  for (unsigned i = 0; i < count && i < kMostFailures; i++) {
    unsigned long long entry = atomicAdd(queue.failed + i, 0);
    if (entry && entry >> 10 << 10 == own_mark()) return queue.failed + i;
  }
  return nullptr;
}

template <int Any = 0>
__device__ hipError_t failure(hipError_t error) {
  if (Queue* queue = open_queue<Any>()) {
    unsigned long long* entry = own_failure(*queue);
    unsigned long long index =
        entry ? entry - queue->failed : atomicAdd(&queue->counts.failures, 1);
    if (index < kMostFailures) atomicExch(queue->failed + index, own_mark() | error);
  }
  return error;
}

template <int Any = 0>
__device__ hipError_t last_error(bool clears) {
  Queue* queue = open_queue<Any>();
  if (!queue) return hipSuccess;
  if (unsigned long long* entry = own_failure(*queue))
    return hipError_t((clears ? atomicExch(entry, 0) : atomicAdd(entry, 0)) & 1023);
  if (atomicAdd(&queue->counts.failures, 0) <= kMostFailures) return hipSuccess;
  printf("The last error of a thread is lost: too many calls of its grid have failed.\n");
  __builtin_trap();
}

template <Key place, class Launcher>
struct Launch {
  Launcher launcher;
  Shape shape;

  template <class... T>
  __device__ hipError_t operator()(T... values) const {
    using Own = LaunchSite<place, Launcher, T...>;
    const Connection& to = connection<Own::key>;
    if (!to.queue) {
      printf("A kernel launches kernels, so its own launch needs cuda_compat::with_children.\n");
      __builtin_trap();
    }
    const dim3 grid = shape.grid, block = shape.block;
    if (!grid.x || !grid.y || !grid.z || !block.x || !block.y || !block.z ||
        (block.x | block.y | block.z) > 2047 || size_t(block.x) * block.y * block.z > 1024)
      return failure<place * 0>(hipErrorInvalidConfiguration);
    unsigned long long index = atomicAdd(&to.queue->counts.records, 1);
    if (index >= to.capacity) return hipSuccess;  // The host stops the program.
    auto* record =
        reinterpret_cast<Record*>(reinterpret_cast<char*>(to.queue + 1) + index * to.record_bytes);
    record->shape = shape, record->site = to.site;
    typename Own::Values all(values...);
    __builtin_memcpy(static_cast<void*>(record + 1), static_cast<const void*>(&all), sizeof all);
    return hipSuccess;
  }

  // In a function for both sides, the host launches at once.
  template <class... T>
  __host__ hipError_t operator()(T... values) const;
};

template <Key place, class Launcher>
struct Configurer {
  Launcher launcher;

  __host__ __device__ Launch<place, Launcher> operator()(dim3 grid, dim3 block, size_t shared = 0,
                                                         hipStream_t stream = nullptr) const {
    return {launcher, {grid, block, shared, stream}};
  }
};

template <Key place, class Launcher>
__host__ __device__ Configurer<place, Launcher> site_of(Launcher launcher) {
  return {launcher};
}

__global__ void clear(Queue* cuda_compat_queue) {
  cuda_compat_queue->counts = {};
  for (unsigned i = 0; i < kMostFailures; i++) cuda_compat_queue->failed[i] = 0;
}

// The host's copies do not reach memory from the device's heap, so kernels do this work.
template <class Byte>
__global__ void set_bytes(Byte* to, const Byte* from, int value, size_t size) {
  size_t step = size_t(gridDim.x) * blockDim.x;
  for (size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x; i < size; i += step)
    to[i] = from ? from[i] : Byte(value);
}

template <class Byte>
__device__ hipError_t set_later(void* to, const void* from, int value, size_t size,
                                hipStream_t stream) {
  if (!size) return hipSuccess;
  unsigned blocks = size < 1 << 20 ? (size + 255) / 256 : 4096;
  return CUDA_COMPAT_CHILD(set_bytes<Byte>)(blocks, 256, 0, stream)(
      static_cast<Byte*>(to), static_cast<const Byte*>(from), value, size);
}

}  // namespace

inline std::recursive_mutex& mutex_of_device() {
  static std::mutex guard;
  static std::map<int, std::recursive_mutex> all;
  int device = 0;
  (void)hipGetDevice(&device);
  std::lock_guard<std::mutex> lock(guard);
  return all[device];
}

}  // namespace children

namespace {

// Stands for the stream in the host's launch of a kernel that may launch others. When that
// statement ends, it waits for the kernel and runs them all in the same stream.
class with_children {
 public:
  explicit with_children(hipStream_t stream = nullptr)
      : lock_(children::mutex_of_device()), stream_(stream) {
    using namespace children;
    hipStreamCaptureStatus capture = hipStreamCaptureStatusNone;
    if (stream && hipStreamIsCapturing(stream, &capture) != hipSuccess) return;
    if (capture != hipStreamCaptureStatusNone) stop("it cannot be captured in a graph");
    for (const Site& site : sites()) record_bytes_ = std::max(record_bytes_, site.argument_bytes);
    record_bytes_ = sizeof(Record) + (record_bytes_ + kAlignment - 1) / kAlignment * kAlignment;
    capacity_ = std::max(pending_limit(), kLeastQueueBytes / record_bytes_);
    void* memory = nullptr;
    hipError_t error = hipMallocAsync(&memory, sizeof(Queue) + capacity_ * record_bytes_, stream);
    if (error == hipErrorOutOfMemory) stop("there is no memory for its queue");
    if (!(queue_ = static_cast<Queue*>(memory))) return;  // The launch fails likewise.
    clear<<<1, 1, 0, stream_>>>(queue_);
    connect(queue_);
  }
  with_children(const with_children&) = delete;

  ~with_children() {
    if (!queue_) return;
    // After a fault on the device, the program's next call fails as it would have.
    while (collect() && !waiting_.empty()) start_next();
    connect(nullptr);
    (void)hipFreeAsync(queue_, stream_);
    (void)hipStreamSynchronize(stream_);
  }

  operator hipStream_t() const { return stream_; }

 private:
  void connect(children::Queue* queue) {
    const std::vector<children::Site>& all = children::sites();
    connections_.resize(all.size());
    std::set<const void*> seen;
    for (unsigned i = 0; i < all.size(); i++) {
      if (!seen.insert(all[i].connection).second)
        children::stop(
            "two launches have one name; give each a line, and each lambda a named type");
      connections_[i] = {queue, capacity_, record_bytes_, i};
      (void)hipMemcpyToSymbolAsync(all[i].connection, &connections_[i], sizeof connections_[i], 0,
                                   hipMemcpyHostToDevice, stream_);
    }
  }

  bool fetch(void* to, const void* from, size_t size) {
    return hipMemcpyAsync(to, from, size, hipMemcpyDeviceToHost, stream_) == hipSuccess &&
           hipStreamSynchronize(stream_) == hipSuccess;
  }

  // Waits for the last grid, and puts its launches before all that are waiting.
  bool collect() {
    using namespace children;
    Counts counts;
    if (!fetch(&counts, &queue_->counts, sizeof counts)) return false;
    if (counts.records > capacity_)
      stop("a grid has more launches than the queue holds; ",
           "raise the limit with cuda_compat::set_pending_launches");
    std::vector<char> records(counts.records * record_bytes_);
    if (counts.records && !fetch(records.data(), queue_ + 1, records.size())) return false;
    if (counts.records || counts.failures) clear<<<1, 1, 0, stream_>>>(queue_);
    for (bool wants_tails : {true, false})
      for (size_t end = records.size(); end; end -= record_bytes_) {
        const char* start = records.data() + end - record_bytes_;
        Record record;
        __builtin_memcpy(static_cast<void*>(&record), start, sizeof record);
        if ((record.shape.stream == CUDA_COMPAT_TAIL_STREAM) == wants_tails)
          waiting_.insert(waiting_.end(), start, start + record_bytes_);
      }
    return true;
  }

  void start_next() {
    using namespace children;
    std::vector<char> room(record_bytes_ + kAlignment);
    char* place = room.data() + -reinterpret_cast<uintptr_t>(room.data()) % kAlignment;
    std::copy(waiting_.end() - record_bytes_, waiting_.end(), place);
    waiting_.resize(waiting_.size() - record_bytes_);
    Record& record = *reinterpret_cast<Record*>(place);
    record.shape.stream = stream_;
    hipError_t before = hipPeekAtLastError();
    sites()[record.site].start(record.shape, place + sizeof record);
    hipError_t after = hipPeekAtLastError();
    if (after != before && after != hipSuccess)
      stop("the launch of a child fails: ", hipGetErrorString(after));
  }

  std::lock_guard<std::recursive_mutex> lock_;
  hipStream_t stream_;
  children::Queue* queue_ = nullptr;
  size_t capacity_ = 0, record_bytes_ = 0;
  std::vector<children::Connection> connections_;
  std::vector<char> waiting_;  // Records, with the next to start at the end.
};

}  // namespace

template <children::Key place, class Launcher>
template <class... T>
__host__ hipError_t children::Launch<place, Launcher>::operator()(T... values) const {
  static_assert(sizeof(LaunchSite<place, Launcher, T...>), "its device side needs the site");
  with_children stream(shape.stream);
  launcher(shape, values...);
  return hipSuccess;
}

// The most launches that one grid may make. The queue never holds fewer than fit in 8 MiB.
inline hipError_t set_pending_launches(size_t count) {
  children::pending_limit() = count;
  return hipSuccess;
}

inline hipError_t get_pending_launches(size_t* count) {
  *count = children::pending_limit();
  return hipSuccess;
}

}  // namespace cuda_compat

// The calls of CUDA's device runtime. Streams and events have nothing to do.
#define CUDA_COMPAT_CALL \
  template <int Any = 0> \
  __device__ static hipError_t

CUDA_COMPAT_CALL hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
  if (flags > hipStreamNonBlocking)
    return cuda_compat::children::failure<Any>(hipErrorInvalidValue);
  return *stream = reinterpret_cast<hipStream_t>(0x1000), hipSuccess;
}
CUDA_COMPAT_CALL hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
  if (!(flags & hipEventDisableTiming))
    return cuda_compat::children::failure<Any>(hipErrorInvalidValue);
  return *event = reinterpret_cast<hipEvent_t>(0x1000), hipSuccess;
}
CUDA_COMPAT_CALL hipStreamDestroy(hipStream_t) { return hipSuccess; }
CUDA_COMPAT_CALL hipEventDestroy(hipEvent_t) { return hipSuccess; }
CUDA_COMPAT_CALL hipEventRecord(hipEvent_t, hipStream_t = nullptr) { return hipSuccess; }
CUDA_COMPAT_CALL hipStreamWaitEvent(hipStream_t, hipEvent_t, unsigned = 0) { return hipSuccess; }

template <class Byte = char>
__device__ static hipError_t hipMemcpyAsync(void* to, const void* from, size_t size,
                                            hipMemcpyKind kind, hipStream_t stream = nullptr) {
  if (kind != hipMemcpyDeviceToDevice && kind != hipMemcpyDefault)
    return cuda_compat::children::failure<sizeof(Byte) * 0>(hipErrorInvalidMemcpyDirection);
  return cuda_compat::children::set_later<Byte>(to, from, 0, size, stream);
}
template <class Byte = char>
__device__ static hipError_t hipMemsetAsync(void* to, int value, size_t size,
                                            hipStream_t stream = nullptr) {
  return cuda_compat::children::set_later<Byte>(to, nullptr, value, size, stream);
}

template <class T>
__device__ static hipError_t hipMalloc(T** result, size_t size) {
  if (size && (*result = static_cast<T*>(malloc(size)))) return hipSuccess;
  return cuda_compat::children::failure<sizeof(T*) * 0>(size ? hipErrorOutOfMemory
                                                             : hipErrorInvalidValue);
}
CUDA_COMPAT_CALL hipFree(void* pointer) { return free(pointer), hipSuccess; }

CUDA_COMPAT_CALL hipGetLastError() { return cuda_compat::children::last_error<Any>(true); }
CUDA_COMPAT_CALL hipPeekAtLastError() { return cuda_compat::children::last_error<Any>(false); }

template <int = 0>
__device__ static const char* hipGetErrorString(hipError_t error) {
  return error == hipSuccess                     ? "no error"
         : error == hipErrorInvalidValue         ? "invalid argument"
         : error == hipErrorOutOfMemory          ? "out of memory"
         : error == hipErrorInvalidConfiguration ? "invalid configuration argument"
                                                 : "unknown error";
}

#undef CUDA_COMPAT_CALL

#endif  // __HIP__
