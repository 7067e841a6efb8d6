// Capturing streams into graphs, and the calls that each vendor refuses meanwhile. A refusal also
// spoils the capture.
#pragma once

#include "streams.h"

namespace sim {

// The numbers of both vendors' enumerations.
enum class CaptureMode { Global, ThreadLocal, Relaxed };
enum class CaptureStatus { None, Active, Invalidated };

struct Capture {
  std::shared_ptr<Graph> graph;
  void* graph_handle;
  std::vector<std::shared_ptr<Stream>> streams;  // It began on the first.
  CaptureMode mode;
  const void* thread;
  u64 id;
  CaptureStatus status = CaptureStatus::Active;
};

Status begin_capture(const void* stream, CaptureMode mode);
Status end_capture(const void* stream, void*& graph);
// What this thread may do while captures go on.
CaptureMode& thread_capture_mode();

Status capture(Stream& stream, Node node);
// Forks and joins, for a stream or an event that belongs to a capture.
Status wait_in_capture(const std::shared_ptr<Stream>& stream, const StreamEvent& event);

Status check_submission(const Stream& stream);
Status check_wait(const Stream& stream);
Status check_wait(const StreamEvent& event);
Status check_wait_for_device();
// For calls that a graph could not repeat, such as allocations.
Status check_unsafe_call();
// For the copies and fills that take no stream.
Status check_synchronous_call();
// For a call that cannot go into a graph.
Status check_not_captured(const Stream& stream);

}  // namespace sim
