#include "captures.h"

#include <algorithm>
#include <set>
#include <utility>

namespace sim {
namespace {

using Captures = std::set<std::shared_ptr<Capture>>;

thread_local CaptureMode own_mode = CaptureMode::Global;

bool is_nvidia() { return config().device.is_nvidia; }

Status spoil(Capture& capture, Status status, const char* reason) {
  capture.status = CaptureStatus::Invalidated;
  return refuse(status, reason);
}

template <typename Test>
Status spoil_each(Test is_affected, Status status, const char* reason) {
  Status result = kSuccess;
  for (const auto& capture : forever<Captures>())
    if (is_affected(*capture)) result = spoil(*capture, status, reason);
  return result;
}

bool any(const Capture&) { return true; }

bool has_blocking_stream(const Capture& capture) {
  return std::ranges::any_of(capture.streams, &Stream::is_blocking);
}

// Whether the stream that began the capture has waited for all that the others have added.
bool is_joined(const Capture& capture) {
  std::vector<bool> is_awaited(capture.graph->nodes.size());
  for (std::vector<u32> pending = capture.streams[0]->nodes; !pending.empty();) {
    u32 position = pending.back();
    pending.pop_back();
    if (is_awaited[position]) continue;
    is_awaited[position] = true;
    const std::vector<u32>& before = capture.graph->nodes[position]->dependencies;
    pending.insert(pending.end(), before.begin(), before.end());
  }
  return std::ranges::all_of(capture.streams, [&](const auto& stream) {
    return std::ranges::all_of(stream->nodes, [&](u32 node) { return bool(is_awaited[node]); });
  });
}

}  // namespace

Status begin_capture(const void* handle, CaptureMode mode) {
  static u64 count = 0;
  std::shared_ptr<Stream> stream = find_stream(handle);
  if (!stream) return kInvalidHandle;
  if (stream->is_legacy())
    return refuse(kCaptureUnsupported, "the legacy default stream cannot be captured");
  if (u32(mode) > u32(CaptureMode::Relaxed)) return kInvalidValue;
  if (stream->capture) return refuse(kIllegalState, "the stream is already being captured");
  auto graph = std::make_shared<Graph>();
  stream->capture = std::make_shared<Capture>(
      Capture{graph, handle_for(graph), {stream}, mode, &own_mode, ++count});
  forever<Captures>().insert(stream->capture);
  return kSuccess;
}

Status end_capture(const void* handle, void*& graph) {
  std::shared_ptr<Stream> stream = find_stream(handle);
  if (!stream) return kInvalidHandle;
  std::shared_ptr<Capture> capture = stream->capture;
  if (!capture) return refuse(kIllegalState, "the stream is not being captured");
  if (stream != capture->streams[0])
    return refuse(kCaptureUnmatched, "a capture must end on the stream on which it began");
  if (capture->mode != CaptureMode::Relaxed && capture->thread != &own_mode)
    return refuse(kCaptureWrongThread, "a capture must end on the thread on which it began");
  Status status = capture->status == CaptureStatus::Invalidated ? kCaptureInvalidated
                  : is_joined(*capture)
                      ? kSuccess
                      : refuse(kCaptureUnjoined, "a stream that was forked has not been joined");
  for (const auto& member : std::exchange(capture->streams, {}))
    member->capture = nullptr, member->nodes.clear();
  capture->status = CaptureStatus::None;
  forever<Captures>().erase(capture);
  graph = status ? nullptr : capture->graph_handle;
  capture->graph = nullptr;
  return status;
}

CaptureMode& thread_capture_mode() { return own_mode; }

Status capture(Stream& stream, Node node) {
  node.dependencies = stream.nodes;
  stream.nodes = {stream.capture->graph->add(std::move(node)).position};
  return kSuccess;
}

Status wait_in_capture(const std::shared_ptr<Stream>& stream, const StreamEvent& event) {
  if (!event.capture)
    return event.time ? spoil(*stream->capture, kCaptureIsolation,
                              "a captured stream waits for an event from outside its capture")
                      : kSuccess;
  if (event.capture->status == CaptureStatus::None)
    return is_nvidia() ? refuse(kInvalidValue, "the event belongs to a capture that has ended")
                       : kSuccess;
  if (stream->is_legacy())
    return spoil(*event.capture, kCaptureImplicit, "the legacy default stream cannot be captured");
  if (stream->capture && stream->capture != event.capture)
    return spoil(*stream->capture, kCaptureMerge, "the event belongs to another capture");
  if (!stream->capture) (stream->capture = event.capture)->streams.push_back(stream);
  for (u32 node : event.nodes)
    if (!std::ranges::count(stream->nodes, node)) stream->nodes.push_back(node);
  return kSuccess;
}

Status check_submission(const Stream& stream) {
  if (stream.is_legacy())
    return spoil_each(is_nvidia() ? has_blocking_stream : any, kCaptureImplicit,
                      "it uses the legacy default stream while another stream is being captured");
  bool is_spoilt = stream.capture && stream.capture->status == CaptureStatus::Invalidated;
  return is_spoilt ? kCaptureInvalidated : kSuccess;
}

Status check_wait(const Stream& stream) {
  if (stream.is_legacy()) return is_nvidia() ? check_submission(stream) : kSuccess;
  return stream.capture ? spoil(*stream.capture, kCaptureUnsupported,
                                "the host cannot wait for a stream that is being captured")
                        : check_unsafe_call();
}

Status check_wait(const StreamEvent& event) {
  if (!event.capture) return check_unsafe_call();
  if (event.capture->status != CaptureStatus::None)
    return spoil(*event.capture, kCapturedEvent, "the event was recorded in a capture");
  return is_nvidia() ? refuse(kInvalidValue, "the event belongs to a capture that has ended")
                     : kSuccess;
}

Status check_wait_for_device() {
  return spoil_each(any, kCaptureUnsupported,
                    "the host cannot wait for the device while a stream is being captured");
}

Status check_unsafe_call() {
  auto forbids = [](const Capture& capture) {
    if (capture.mode == CaptureMode::Relaxed || own_mode == CaptureMode::Relaxed) return false;
    return capture.thread == &own_mode ||
           (capture.mode == CaptureMode::Global && own_mode == CaptureMode::Global);
  };
  return spoil_each(forbids, kCaptureUnsupported,
                    "it is not allowed while a stream is being captured, but in the relaxed mode");
}

Status check_synchronous_call() {
  if (!is_nvidia())
    return spoil_each(any, kCaptureImplicit,
                      "ROCm has no synchronous copy or fill while any stream is being captured");
  return check_not_captured(*find_stream(nullptr));
}

Status check_not_captured(const Stream& stream) {
  return stream.capture ? spoil(*stream.capture, kCaptureUnsupported, "it cannot be captured")
                        : kSuccess;
}

}  // namespace sim
