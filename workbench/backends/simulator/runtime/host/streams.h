// Streams, graphs and synchronisation. Work is done as it is submitted, which is one of the orders
// that a GPU may choose; its faults and printed output show at the next synchronisation.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "config.h"

namespace sim {

using Work = std::function<void()>;

struct Graph {
  struct Node {
    Work work;
    std::vector<Node*> dependencies;
    const Node* original = nullptr;  // In a copy of a graph.
  };
  std::vector<std::unique_ptr<Node>> nodes;

  Node* add(Work work, std::vector<Node*> dependencies);
  Graph* clone() const;
  void run() const;
};

struct Stream {
  unsigned flags = 0;
  int priority = 0;
  Graph* capture = nullptr;  // While set, work goes here and is not done.
};

// Null for a handle that is no stream. The default streams have small numbers as handles.
Stream* find_stream(const void* handle);
Stream* create_stream(unsigned flags, int priority);
void destroy_stream(Stream* stream);
// Ends the capture on every stream that has joined it.
void end_capture(Graph* graph);

Status submit(const void* stream, Work work);
Status synchronize();
// Submits to the default stream and waits.
Status run_now(Work work);

void set_device_fault(Status status);
void reset_device();

// Each call of the runtime's API runs in here: alone, and failing once a kernel has faulted.
Status api_call(const std::function<Status()>& body);
bool is_in_api_call();
Status& last_error();

}  // namespace sim
