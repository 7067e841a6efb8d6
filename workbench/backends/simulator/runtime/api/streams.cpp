// Streams and events.
#include <algorithm>

#include "../host/mappings.h"
#include "../host/trace.h"
#include "vendor.h"

namespace {

using EventHandle = GPU(Event_t);

constexpr int kLeastPriority = BY_VENDOR(0, 1), kGreatestPriority = BY_VENDOR(-5, -1);

template <typename Use>
Status with_event(EventHandle handle, Use use) {
  return with<StreamEvent>(handle, kInvalidHandle, use);
}

Status new_stream(StreamHandle* result, unsigned flags, int priority) {
  if (flags & ~Stream::kNonBlocking) return refuse(kInvalidValue, "its flags are invalid");
  return give(result,
              create_stream(flags, std::clamp(priority, kGreatestPriority, kLeastPriority)));
}

// Its work goes on.
Status destroy_stream(StreamHandle handle) {
  bool is_default = handle == kLegacyStream || handle == kPerThreadStream;
  return !is_default && destroy_handle(Stream::kKind, handle) ? kSuccess : kInvalidHandle;
}

Status flags_of(StreamHandle handle, unsigned* result) {
  if (kIsHip && !handle && default_stream() == DefaultStream::Legacy)
    return refuse(kInvalidValue, "ROCm gives no flags for the null stream");
  return with_stream(handle, [&](Stream& stream) { return give(result, stream.flags); });
}

Status add_callback(StreamHandle stream, GPU(StreamCallback_t) callback, void* data,
                    unsigned flags) {
  if (!callback || flags) return kInvalidValue;
  if (Status status = with_stream(stream, check_not_captured)) return status;
  Work work = host_work(nullptr, data);
  work.run = [=] { return callback(stream, Error(device_fault()), data), std::vector<Touch>(); };
  return submit(stream, std::move(work));
}

Status new_event(EventHandle* result, unsigned flags) {
  constexpr unsigned kKnown =
      GPU(EventBlockingSync) | GPU(EventDisableTiming) | GPU(EventInterprocess) |
      BY_VENDOR(0, hipEventDisableSystemFence | hipEventReleaseToDevice | hipEventReleaseToSystem);
  if (flags & ~kKnown || (flags & GPU(EventInterprocess) && !(flags & GPU(EventDisableTiming))))
    return refuse(kInvalidValue, "its flags are invalid");
  return give(result, handle_for(std::make_shared<StreamEvent>(StreamEvent{{}, flags})));
}

// The one flag of these calls makes a capture take the event as a node.
Status use_event(EventHandle handle, StreamHandle place, unsigned flags, bool records) {
  if (flags > 1) return refuse(kInvalidValue, "its flags are invalid");
  std::shared_ptr<Stream> stream = find_stream(place);
  std::shared_ptr<StreamEvent> event = stream ? find<StreamEvent>(handle) : nullptr;
  if (!event) return kInvalidHandle;
  if (records && event->device != stream->device)
    return refuse(kInvalidHandle, "its event and its stream are on two devices");
  if (flags && stream->capture) {
    Status status = check_submission(*stream);
    return status ? status : capture(*stream, event_node(event, records));
  }
  Status status = records ? record_event(*event, place) : wait_in_stream(place, *event);
  if (!status && records && event->flags & GPU(EventInterprocess)) note_shared_record(*event);
  return status;
}

Status time_between(float* result, const StreamEvent& start, const StreamEvent& stop) {
  if (!start.time || !stop.time || (start.flags | stop.flags) & GPU(EventDisableTiming))
    return refuse(kInvalidHandle, "an event has not been recorded, or keeps no time");
  if (start.device != stop.device) return refuse(kInvalidHandle, "its events are on two devices");
  Clock both = start.clock;
  both.join(stop.clock);
  Status status = query(both);
  if (status == kNotReady) return refuse(status, "the host has not waited for its events");
  return status ? status : give(result, *stop.time - *start.time);
}

}  // namespace

API(GPU(StreamCreate), (StreamHandle * result), return new_stream(result, 0, 0);)
API(GPU(StreamCreateWithFlags), (StreamHandle * result, unsigned flags),
    return new_stream(result, flags, 0);)
API(GPU(StreamCreateWithPriority), (StreamHandle * result, unsigned flags, int priority),
    return new_stream(result, flags, priority);)
API(GPU(StreamDestroy), (StreamHandle stream), return destroy_stream(stream);)
STREAM_API(StreamGetFlags, (StreamHandle stream, unsigned* result),
           return flags_of(stream, result);)
STREAM_API(StreamGetPriority, (StreamHandle handle, int* result),
           return with_stream(handle,
                              [&](Stream& stream) { return give(result, stream.priority); });)
API(GPU(DeviceGetStreamPriorityRange), (int* least, int* greatest),
    give(least, properties().is_nvidia ? 0 : 1);
    give(greatest, properties().is_nvidia ? -5 : -1); return kSuccess;)
STREAM_API(StreamSynchronize, (StreamHandle stream), return wait_for_stream(stream);)
STREAM_API(StreamQuery, (StreamHandle stream), return query_stream(stream);)
STREAM_API(StreamWaitEvent, (StreamHandle stream, EventHandle event, unsigned flags),
           return use_event(event, stream, flags, false);)
STREAM_API(StreamAddCallback,
           (StreamHandle stream, GPU(StreamCallback_t) callback, void* data, unsigned flags),
           return add_callback(stream, callback, data, flags);)
STREAM_API(LaunchHostFunc, (StreamHandle stream, GPU(HostFn_t) function, void* data),
           return function ? submit(stream, host_work(function, data)) : kInvalidValue;)

#ifdef __HIP_PLATFORM_AMD__
extern "C" int hipGetStreamDeviceId(StreamHandle handle) {
  RuntimeLock lock;
  std::shared_ptr<Stream> stream = find_stream(handle);
  return stream ? stream->device : -1;
}
#endif
STREAM_API(StreamGetDevice, (StreamHandle handle, int* result),
           return with_stream(handle, [&](Stream& stream) { return give(result, stream.device); });)

API(GPU(EventCreate), (EventHandle * result), return new_event(result, 0);)
API(GPU(EventCreateWithFlags), (EventHandle * result, unsigned flags),
    return new_event(result, flags);)
API(GPU(EventDestroy), (EventHandle event),
    return destroy_handle(StreamEvent::kKind, event) ? kSuccess : kInvalidHandle;)
STREAM_API(EventRecord, (EventHandle event, StreamHandle stream),
           return use_event(event, stream, 0, true);)
STREAM_API(EventRecordWithFlags, (EventHandle event, StreamHandle stream, unsigned flags),
           return use_event(event, stream, flags, true);)
API(GPU(EventSynchronize), (EventHandle event), return with_event(event, wait_for_event);)
API(GPU(EventQuery), (EventHandle event), return with_event(event, query_event);)
API(GPU(EventElapsedTime), (float* result, EventHandle first, EventHandle second),
    return with_event(first, [&](StreamEvent& start) {
      return with_event(second,
                        [&](StreamEvent& stop) { return time_between(result, start, stop); });
    });)
