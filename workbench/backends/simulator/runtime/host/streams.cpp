#include "streams.h"

#include <map>
#include <set>

#include "observer.h"
#include "print.h"
#include "results.h"

namespace sim {
namespace {

Status fault = kSuccess;
bool fault_is_known = false;  // To the program, which learns of it by synchronising.
thread_local u32 api_depth = 0;

std::set<Stream*>& streams() { return forever<std::set<Stream*>>(); }

[[gnu::destructor]] void finish() {
  flush_device_output();
  record_all_left();
  notify(&Observer::on_exit);
}

}  // namespace

Graph::Node* Graph::add(Work work, std::vector<Node*> dependencies) {
  return nodes.emplace_back(new Node{std::move(work), std::move(dependencies)}).get();
}

Graph* Graph::clone() const {
  auto* copy = new Graph;
  std::map<const Node*, Node*> copies;
  for (auto& node : nodes)
    (copies[node.get()] = copy->add(node->work, node->dependencies))->original = node.get();
  for (auto& node : copy->nodes)
    for (Node*& dependency : node->dependencies) dependency = copies[dependency];
  return copy;
}

void Graph::run() const {
  std::set<const Node*> started;
  auto visit = [&](auto& self, const Node* node) -> void {
    if (!node || !started.insert(node).second) return;
    for (const Node* dependency : node->dependencies) self(self, dependency);
    if (!fault) node->work();
  };
  for (auto& node : nodes) visit(visit, node.get());
}

Stream* find_stream(const void* handle) {
  if (u64(handle) <= 2) return &forever<Stream>();
  auto found = streams().find(static_cast<Stream*>(const_cast<void*>(handle)));
  return found == streams().end() ? nullptr : *found;
}

Stream* create_stream(unsigned flags, int priority) {
  return *streams().insert(new Stream{flags, priority}).first;
}

void destroy_stream(Stream* stream) {
  if (streams().erase(stream)) delete stream;
}

void end_capture(Graph* graph) {
  for (Stream* stream : streams())
    if (stream->capture == graph) stream->capture = nullptr;
  if (forever<Stream>().capture == graph) forever<Stream>().capture = nullptr;
}

Status submit(const void* handle, Work work) {
  Stream* stream = find_stream(handle);
  if (!stream) return kInvalidHandle;
  if (Graph* graph = stream->capture) {
    std::vector<Graph::Node*> previous;
    if (!graph->nodes.empty()) previous.push_back(graph->nodes.back().get());
    graph->add(std::move(work), previous);
  } else if (!fault) {
    work();
  }
  return kSuccess;
}

Status synchronize() {
  flush_device_output();
  notify(&Observer::on_synchronize);
  record_host_visible_memory();
  fault_is_known = fault;
  return fault;
}

Status run_now(Work work) {
  if (!fault) work();
  return synchronize();
}

void set_device_fault(Status status) { fault = status; }

void reset_device() {
  synchronize();
  std::vector<Allocation*> owned;
  for (auto& [start, allocation] : allocations())
    if (!allocation.is_freed &&
        (allocation.space == Space::Device || allocation.space == Space::Pinned))
      owned.push_back(&allocation);
  for (Allocation* allocation : owned) release(*allocation);
  fault = last_error() = kSuccess;
  fault_is_known = false;
}

Status api_call(const std::function<Status()>& body) {
  std::lock_guard lock(forever<std::recursive_mutex>());
  api_depth++;
  Status status = fault_is_known ? fault : body();
  api_depth--;
  if (status) last_error() = status;
  return status;
}

bool is_in_api_call() { return api_depth; }

Status& last_error() {
  static thread_local Status status = kSuccess;
  if (fault_is_known) status = fault;
  return status;
}

}  // namespace sim
