// Streams and events.
#include <algorithm>
#include <optional>
#include <set>

#include "../host/clock.h"
#include "vendor.h"

namespace {

using EventHandle = GPU(Event_t);

constexpr int kLeastPriority = BY_VENDOR(0, 1), kGreatestPriority = BY_VENDOR(-5, -1);

struct TimedEvent {
  unsigned flags;
  std::optional<double> time = {};
  Stream* recorded_on = nullptr;
};

std::set<TimedEvent*>& events() { return forever<std::set<TimedEvent*>>(); }

template <typename Use>
Status with_event(EventHandle handle, Use use) {
  auto* event = reinterpret_cast<TimedEvent*>(handle);
  return events().contains(event) ? use(*event) : kInvalidHandle;
}

template <typename Use>
Status with_stream(StreamHandle handle, Use use) {
  Stream* stream = find_stream(handle);
  return stream ? use(*stream) : kInvalidHandle;
}

Status new_stream(StreamHandle* result, unsigned flags, int priority) {
  return give(result,
              create_stream(flags, std::clamp(priority, kGreatestPriority, kLeastPriority)));
}

Status new_event(EventHandle* result, unsigned flags) {
  return give(result, *events().insert(new TimedEvent{flags}).first);
}

Status record(EventHandle handle, StreamHandle stream) {
  return with_event(handle, [&](TimedEvent& event) {
    event.recorded_on = find_stream(stream);
    if (!event.recorded_on) return kInvalidHandle;
    if (!event.recorded_on->capture) event.time = event_time();
    return kSuccess;
  });
}

// A stream that waits for an event of a capture joins that capture.
Status wait_for(Stream& stream, const TimedEvent& event) {
  if (Stream* other = find_stream(event.recorded_on); other && event.recorded_on && other->capture)
    stream.capture = other->capture;
  return kSuccess;
}

Status wait_for_stream(StreamHandle stream) {
  return find_stream(stream) ? synchronize() : kInvalidHandle;
}
Status wait_for_event(EventHandle event) {
  return with_event(event, [](TimedEvent&) { return synchronize(); });
}

}  // namespace

API(GPU(StreamCreate), (StreamHandle * result), return new_stream(result, 0, 0);)
API(GPU(StreamCreateWithFlags), (StreamHandle * result, unsigned flags),
    return new_stream(result, flags, 0);)
API(GPU(StreamCreateWithPriority), (StreamHandle * result, unsigned flags, int priority),
    return new_stream(result, flags, priority);)
API(GPU(StreamDestroy), (StreamHandle handle),
    return handle ? with_stream(handle,
                                [](Stream& stream) { return destroy_stream(&stream), kSuccess; })
                  : kInvalidHandle;)
API(GPU(StreamGetFlags), (StreamHandle handle, unsigned* result),
    return with_stream(handle, [&](Stream& stream) { return give(result, stream.flags); });)
API(GPU(StreamGetPriority), (StreamHandle handle, int* result),
    return with_stream(handle, [&](Stream& stream) { return give(result, stream.priority); });)
API(GPU(DeviceGetStreamPriorityRange), (int* least, int* greatest),
    give(least, properties().is_nvidia ? 0 : 1);
    give(greatest, properties().is_nvidia ? -5 : -1); return kSuccess;)
API(GPU(StreamSynchronize), (StreamHandle stream), return wait_for_stream(stream);)
API(GPU(StreamQuery), (StreamHandle stream), return wait_for_stream(stream);)
API(GPU(StreamWaitEvent), (StreamHandle handle, EventHandle event, unsigned),
    return with_stream(handle, [&](Stream& stream) {
      return with_event(event, [&](TimedEvent& known) { return wait_for(stream, known); });
    });)
API(GPU(StreamAddCallback),
    (StreamHandle stream, GPU(StreamCallback_t) callback, void* data, unsigned),
    return submit(stream, [=] { callback(stream, Error(synchronize()), data); });)
API(GPU(LaunchHostFunc), (StreamHandle stream, GPU(HostFn_t) function, void* data),
    return submit(stream, host_work(function, data));)

#ifdef __HIP_PLATFORM_AMD__
extern "C" int hipGetStreamDeviceId(StreamHandle) { return 0; }
#endif

API(GPU(EventCreate), (EventHandle * result), return new_event(result, 0);)
API(GPU(EventCreateWithFlags), (EventHandle * result, unsigned flags),
    return new_event(result, flags);)
API(GPU(EventDestroy), (EventHandle handle), return with_event(handle, [](TimedEvent& event) {
      events().erase(&event);
      delete &event;
      return kSuccess;
    });)
API(GPU(EventRecord), (EventHandle event, StreamHandle stream), return record(event, stream);)
API(GPU(EventRecordWithFlags), (EventHandle event, StreamHandle stream, unsigned),
    return record(event, stream);)
API(GPU(EventSynchronize), (EventHandle event), return wait_for_event(event);)
API(GPU(EventQuery), (EventHandle event), return wait_for_event(event);)
API(GPU(EventElapsedTime), (float* result, EventHandle first, EventHandle second),
    return with_event(first, [&](TimedEvent& start) {
      return with_event(second, [&](TimedEvent& stop) {
        bool is_timed =
            start.time && stop.time && !((start.flags | stop.flags) & GPU(EventDisableTiming));
        return is_timed ? give(result, *stop.time - *start.time) : kInvalidHandle;
      });
    });)
