// Sharing out a core's memories, and ordering the units that work on them.
#pragma once

#include "ascend_model/tensor.h"

namespace ascend_model {

// Names a queue or a TBuf of the running block. `owner` tells whether it outlived its pipe.
struct Handle {
  int index = -1;
  uint64_t owner = 0;
};

void openPipe(const Call& call, void* pipe);
void resetPipe(const Call& call);
void closePipe(void* pipe);
void* livePipe(const Call& call);
void initSocState(const Call& call);
void openAllocator(const Call& call, Memory memory);
Local allocate(const Call& call, Memory memory, int64_t bytes);

Handle initQueue(const Call& call, AscendC::TPosition from, AscendC::TPosition to, int depth,
                 int64_t count, int64_t bytes);
Local allocTensor(const Call& call, Handle queue);
// A `unit` of PIPE_ALL stands for the one that the queue's position implies.
void enqueue(const Call& call, Handle queue, const Local& tensor, pipe_t unit = PIPE_ALL);
Local dequeue(const Call& call, Handle queue, pipe_t unit = PIPE_ALL);
void freeTensor(const Call& call, Handle queue, const Local& tensor);
struct QueueState {
  int queued, free;
};
QueueState queueState(const Call& call, Handle queue);

Handle initScratch(const Call& call, Memory memory, int64_t bytes);
// A negative size stands for all of it.
Local scratchView(const Call& call, Handle scratch, int64_t offset, int64_t bytes);

void barrier(const Call& call, pipe_t unit);
void setFlag(const Call& call, pipe_t from, pipe_t to, int id);
void waitFlag(const Call& call, pipe_t from, pipe_t to, int id);
int takeEventId(const Call& call, int event, bool keep);
void releaseEventId(const Call& call, int event, int id);

}  // namespace ascend_model

namespace AscendC {

// Each value is 8 times the unit that goes first, plus the unit that waits.
#define ASCEND_MODEL_EVENT(first, second) first##_##second = 8 * PIPE_##first + PIPE_##second
#define ASCEND_MODEL_EVENTS(a, b) \
  a##_##b = 8 * PIPE_##a + PIPE_##b, b##_##a = 8 * PIPE_##b + PIPE_##a
enum class HardEvent {
  ASCEND_MODEL_EVENTS(S, V),
  ASCEND_MODEL_EVENTS(S, MTE2),
  ASCEND_MODEL_EVENTS(S, MTE3),
  ASCEND_MODEL_EVENTS(V, MTE2),
  ASCEND_MODEL_EVENTS(V, MTE3),
  ASCEND_MODEL_EVENTS(MTE2, MTE3),
  ASCEND_MODEL_EVENTS(MTE1, MTE2),
  ASCEND_MODEL_EVENTS(MTE1, MTE3),
  ASCEND_MODEL_EVENTS(M, MTE1),
  ASCEND_MODEL_EVENTS(M, MTE2),
  ASCEND_MODEL_EVENTS(FIX, M),
  ASCEND_MODEL_EVENTS(FIX, MTE1),
  ASCEND_MODEL_EVENTS(FIX, MTE2),
  ASCEND_MODEL_EVENTS(FIX, MTE3),
  ASCEND_MODEL_EVENT(V, V),
  ASCEND_MODEL_EVENT(FIX, FIX),
  ASCEND_MODEL_EVENT(M, S),
  ASCEND_MODEL_EVENT(FIX, S)
};
#undef ASCEND_MODEL_EVENTS
#undef ASCEND_MODEL_EVENT
enum class Hardware { UB, L1, L0A, L0B, L0C, BIAS };  // In the order of ascend_model::Memory.
using TEventID = int8_t;

template <HardEvent event>
void SetFlag(int32_t id, ascend_model::Site site = ascend_model::Site()) {
  ascend_model::setFlag({"SetFlag", site}, pipe_t(int(event) / 8), pipe_t(int(event) % 8), id);
}

template <HardEvent event>
void WaitFlag(int32_t id, ascend_model::Site site = ascend_model::Site()) {
  ascend_model::waitFlag({"WaitFlag", site}, pipe_t(int(event) / 8), pipe_t(int(event) % 8), id);
}

template <pipe_t unit>
void PipeBarrier(ascend_model::Site site = ascend_model::Site()) {
  static_assert(unit != PIPE_S, "PipeBarrier does not take PIPE_S on dav-2201");
  ascend_model::barrier({"PipeBarrier", site}, unit);
}

inline void InitSocState(ascend_model::Site site = ascend_model::Site()) {
  ascend_model::initSocState({"InitSocState", site});
}

// The last argument sets details of the vendor's buffers, which change no result.
template <TPosition from, TPosition to, int32_t depth, auto = 0>
class TQueBind {
  using Site = ascend_model::Site;

 public:
  template <typename T>
  LocalTensor<T> AllocTensor(Site site = Site()) {
    return LocalTensor<T>(allocTensor({"AllocTensor", site}, handle));
  }
  template <typename T>
  bool EnQue(const LocalTensor<T>& tensor, Site site = Site()) {
    enqueue({"EnQue", site}, handle, tensor.view);
    return true;
  }
  template <typename T>
  LocalTensor<T> DeQue(Site site = Site()) {
    return LocalTensor<T>(dequeue({"DeQue", site}, handle));
  }
  // The forms for a queue of depth 0, whose caller keeps the tensors.
  template <typename T>
  void AllocTensor(LocalTensor<T>& tensor, Site site = Site()) {
    tensor = AllocTensor<T>(site);
  }
  template <typename T>
  void DeQue(LocalTensor<T>& tensor, Site site = Site()) {
    tensor = DeQue<T>(site);
  }
  // The forms that name the positions between which the tensor is handed on.
  template <TPosition source, TPosition target, typename T>
  bool EnQue(const LocalTensor<T>& tensor, Site site = Site()) {
    enqueue({"EnQue", site}, handle, tensor.view, source == TPosition::GM ? PIPE_MTE2 : PIPE_V);
    return true;
  }
  template <TPosition source, TPosition target, typename T>
  LocalTensor<T> DeQue(Site site = Site()) {
    return LocalTensor<T>(
        dequeue({"DeQue", site}, handle, target == TPosition::GM ? PIPE_MTE3 : PIPE_V));
  }
  template <typename T>
  void FreeTensor(LocalTensor<T>& tensor, Site site = Site()) {
    freeTensor({"FreeTensor", site}, handle, tensor.view);
  }
  void FreeAllEvent() {}  // The model keeps no events for a queue.
  int32_t GetTensorCountInQue(Site site = Site()) { return state(site).queued; }
  bool HasTensorInQue(Site site = Site()) { return state(site).queued > 0; }
  bool HasIdleBuffer(Site site = Site()) { return state(site).free > 0; }
  bool VacantInQue(Site site = Site()) { return state(site).queued < depth; }

 private:
  friend class TPipe;
  ascend_model::QueueState state(Site site) { return queueState({"TQue", site}, handle); }
  ascend_model::Handle handle;
};

template <TPosition position, int32_t depth, auto = 0>
class TQue : public TQueBind<position == TPosition::VECIN ? TPosition::GM : position,
                             position == TPosition::VECOUT ? TPosition::GM : position, depth> {
  static_assert(position != TPosition::GM, "a queue cannot lie in global memory");
};

// A queue in L1, through which a vector core hands a matrix to its Matmul object.
template <TPosition from, int32_t depth = 1, auto = 0>
using TSCM = TQueBind<from, TPosition::TSCM, depth>;

template <TPosition position = TPosition::VECCALC>
class TBuf {
  using Site = ascend_model::Site;

 public:
  template <typename T>
  LocalTensor<T> Get(Site site = Site()) {
    return LocalTensor<T>(scratchView({"Get", site}, handle, 0, -1));
  }
  template <typename T>
  LocalTensor<T> Get(uint32_t count, Site site = Site()) {
    return LocalTensor<T>(scratchView({"Get", site}, handle, 0, count * sizeof(T)));
  }
  template <typename T>
  LocalTensor<T> GetWithOffset(uint32_t count, uint32_t offset, Site site = Site()) {
    return LocalTensor<T>(scratchView({"GetWithOffset", site}, handle, offset, count * sizeof(T)));
  }

 private:
  friend class TPipe;
  ascend_model::Handle handle;
};

class TPipe {
  using Site = ascend_model::Site;

 public:
  // The compiler places this in the constructor of the class that holds the pipe, if one does.
  TPipe(Site site = Site()) { ascend_model::openPipe({"TPipe", site}, this); }
  TPipe(const TPipe&) = delete;
  ~TPipe() { Destroy(); }

  template <TPosition from, TPosition to, int32_t depth, auto details>
  bool InitBuffer(TQueBind<from, to, depth, details>& queue, int64_t count, uint32_t bytes,
                  Site site = Site()) {
    queue.handle = ascend_model::initQueue({"InitBuffer", site}, from, to, depth, count, bytes);
    return true;
  }
  template <TPosition position>
  bool InitBuffer(TBuf<position>& scratch, uint32_t bytes, Site site = Site()) {
    scratch.handle =
        ascend_model::initScratch({"InitBuffer", site}, ascend_model::memoryOf(position), bytes);
    return true;
  }
  void Init(Site site = Site()) { ascend_model::openPipe({"Init", site}, this); }
  void Reset(Site site = Site()) { ascend_model::resetPipe({"Reset", site}); }
  void Destroy() { ascend_model::closePipe(this); }

  TEventID FetchEventID(HardEvent event, Site site = Site()) {
    return ascend_model::takeEventId({"FetchEventID", site}, int(event), false);
  }
  template <HardEvent event>
  TEventID FetchEventID(Site site = Site()) {
    return FetchEventID(event, site);
  }
  template <HardEvent event>
  TEventID AllocEventID(Site site = Site()) {
    return ascend_model::takeEventId({"AllocEventID", site}, int(event), true);
  }
  template <HardEvent event>
  void ReleaseEventID(TEventID id, Site site = Site()) {
    ascend_model::releaseEventId({"ReleaseEventID", site}, int(event), id);
  }
};

template <Hardware memory = Hardware::UB>
class LocalMemAllocator {
  using Site = ascend_model::Site;

 public:
  LocalMemAllocator(Site site = Site()) {
    ascend_model::openAllocator({"LocalMemAllocator", site}, ascend_model::Memory(memory));
  }

  template <typename T>
  LocalTensor<T> Alloc(uint32_t count, Site site = Site()) {
    return LocalTensor<T>(ascend_model::allocate({"Alloc", site}, ascend_model::Memory(memory),
                                                 int64_t{count} * ascend_model::kBits<T> / 8));
  }
  template <typename T, uint32_t count>
  LocalTensor<T> Alloc(Site site = Site()) {
    return Alloc<T>(count, site);
  }
  template <TPosition, typename T>
  LocalTensor<T> Alloc(uint32_t count, Site site = Site()) {
    return Alloc<T>(count, site);
  }
  template <TPosition, typename T, uint32_t count>
  LocalTensor<T> Alloc(Site site = Site()) {
    return Alloc<T>(count, site);
  }
};

}  // namespace AscendC

inline AscendC::TPipe* GetTPipePtr(ascend_model::Site site = ascend_model::Site()) {
  return static_cast<AscendC::TPipe*>(ascend_model::livePipe({"GetTPipePtr", site}));
}
