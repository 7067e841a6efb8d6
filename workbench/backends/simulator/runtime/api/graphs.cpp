// Graphs, built by hand or captured from streams.
#include "graphs.h"

#include <set>
#include <utility>

#include "../host/trace.h"
#include "conditions.h"

namespace {

Status clone(GraphHandle* result, const Graph& graph) {
  auto copy = std::make_shared<Graph>();
  for (const auto& node : graph.nodes) {
    Node& made = copy->add(*node);
    made.original = handle_of(node), made.handle = nullptr;
  }
  return give(result, handle_for(copy));
}

Status destroy_graph(GraphHandle handle) {
  std::shared_ptr<Graph> graph =
      std::static_pointer_cast<Graph>(destroy_handle(Graph::kKind, handle));
  if (!graph) return kInvalidValue;
  for (const auto& node : graph->nodes) destroy_handle(Node::kKind, node->handle);
  return kSuccess;
}

Status instantiate(ExecHandle* result, GraphHandle handle, unsigned long long flags) {
  if (kIsHip && flags && flags != GPU(GraphInstantiateFlagAutoFreeOnLaunch) &&
      flags != GPU(GraphInstantiateFlagUseNodePriority))
    return refuse(kInvalidValue, "ROCm takes one flag at most: to free on launch, or for priority");
  return with_graph(handle, [&](Graph& graph) {
    if (graph.in_order().size() < graph.nodes.size())
      return refuse(kInvalidValue, "the graph has a cycle");
    for (const auto& node : graph.nodes) handle_of(node);
    auto made = std::make_shared<Executable>(graph.copy());
    freeze_conditions(made->graph);
    return give(result, handle_for(made));
  });
}

// The nodes keep the handles of those that they were first made from.
Status update(ExecHandle exec, GraphHandle handle, GPU(GraphExecUpdateResult) * result) {
  return with<Executable>(exec, kInvalidValue, [&](Executable& executable) {
    return with_graph(handle, [&](Graph& graph) {
      if (!graph.has_shape_of(executable.graph))
        return give(result, GPU(GraphExecUpdateErrorTopologyChanged)), kGraphUpdateFailure;
      Graph old = std::exchange(executable.graph, graph.copy());
      for (auto& node : executable.graph.nodes) node->handle = old.nodes[node->position]->handle;
      return give(result, GPU(GraphExecUpdateSuccess));
    });
  });
}

// With no `result`, it only counts.
Status list(const Graph& graph, const std::vector<u32>& positions, NodeHandle* result,
            size_t* count) {
  if (!count) return kInvalidValue;
  for (size_t i = 0; result && i < *count; i++)
    result[i] = i < positions.size() ? handle_of(graph.nodes[positions[i]]) : nullptr;
  return give(count, result ? std::min(*count, positions.size()) : positions.size());
}

Status list_if(const Graph& graph, NodeHandle* result, size_t* count, auto is_wanted) {
  std::vector<u32> positions;
  for (const auto& node : graph.nodes)
    if (is_wanted(*node)) positions.push_back(node->position);
  return list(graph, positions, result, count);
}

Status list_edges(const Graph& graph, NodeHandle* from, NodeHandle* to, size_t* count) {
  if (!count || !from != !to) return kInvalidValue;
  std::vector<u32> starts, ends;
  for (const auto& node : graph.nodes)
    for (u32 before : node->dependencies) starts.push_back(before), ends.push_back(node->position);
  size_t room = *count;
  return list(graph, starts, from, &room), list(graph, ends, to, count);
}

Status forget_dependency(const Graph& graph, Node& node, NodeHandle handle) {
  std::shared_ptr<Node> before = find<Node>(handle);
  return before && before->graph == &graph && std::erase(node.dependencies, before->position)
             ? kSuccess
             : kInvalidValue;
}

Status change_edges(GraphHandle handle, const NodeHandle* from, const NodeHandle* to, size_t count,
                    auto change) {
  return with_graph(handle, [&](Graph& graph) {
    Status status = count && !(from && to) ? kInvalidValue : kSuccess;
    for (size_t i = 0; i < count && !status; i++)
      status = with_node(to[i], [&](Node& node) {
        return node.graph == &graph ? change(graph, node, from[i]) : kInvalidValue;
      });
    return status;
  });
}

Status destroy_node(NodeHandle handle) {
  auto node = std::static_pointer_cast<Node>(destroy_handle(Node::kKind, handle));
  return node ? const_cast<Graph*>(node->graph)->remove(node->position), kSuccess : kInvalidValue;
}

Status find_in_clone(NodeHandle* result, NodeHandle original, const Graph& clone) {
  for (const auto& node : clone.nodes)
    if (original && node->original == original) return give(result, handle_of(node));
  return kInvalidValue;
}

struct GivenGraphs : std::set<u64> {};  // The ids of their captures.

Status finish_capture(StreamHandle stream, GraphHandle* result) {
  void* graph = nullptr;
  // A capture into a graph that the program has needs no result.
  std::shared_ptr<Stream> own = result ? nullptr : find_stream(stream);
  bool is_known = own && own->capture && forever<GivenGraphs>().contains(own->capture->id);
  Status status = result || is_known ? end_capture(stream, graph) : kInvalidValue;
  return give(result, graph), status;
}

Status capture_status(StreamHandle handle, GPU(StreamCaptureStatus) * status,
                      unsigned long long* id) {
  return with_stream(handle, [&](Stream& stream) {
    if (stream.capture) give(id, stream.capture->id);
    return give(status, stream.capture ? stream.capture->status : CaptureStatus::None);
  });
}

// The list of nodes lasts until the next call.
Status describe_capture(const Stream& stream, GraphHandle* graph, const NodeHandle** nodes,
                        size_t* count) {
  auto& last = forever<std::vector<NodeHandle>>();
  last.clear();
  for (u32 position : stream.nodes)
    last.push_back(handle_of(stream.capture->graph->nodes[position]));
  if (stream.capture) give(graph, stream.capture->graph_handle);
  return give(nodes, last.data()), give(count, last.size()), kSuccess;
}

Status set_dependencies(Stream& stream, const NodeHandle* nodes, size_t count, unsigned flags) {
  if (!stream.capture) return kIllegalState;
  Node next;
  for (size_t i = 0; i < count; i++)
    if (Status status = depend(*stream.capture->graph, next, nodes[i])) return status;
  if (flags == GPU(StreamSetCaptureDependencies)) stream.nodes.clear();
  stream.nodes.insert(stream.nodes.end(), next.dependencies.begin(), next.dependencies.end());
  return kSuccess;
}

Status capture_into(StreamHandle handle, GraphHandle into, const NodeHandle* nodes,
                    const void* edges, size_t count, GPU(StreamCaptureMode) mode) {
  if (edges) unsupported("data for the edges of a graph");
  std::shared_ptr<Graph> graph = find<Graph>(into);
  if (Status status = graph ? begin_capture(handle, CaptureMode(mode)) : kInvalidValue)
    return status;
  Stream& stream = *find_stream(handle);
  destroy_handle(Graph::kKind, std::exchange(stream.capture->graph_handle, into));
  stream.capture->graph = graph;
  forever<GivenGraphs>().insert(stream.capture->id);
  return set_dependencies(stream, nodes, count, GPU(StreamSetCaptureDependencies));
}

}  // namespace

API(GPU(GraphCreate), (GraphHandle * result, unsigned flags),
    return flags ? kInvalidValue : give(result, handle_for(std::make_shared<Graph>()));)
API(GPU(GraphClone), (GraphHandle * result, GraphHandle handle),
    return with_graph(handle, [&](Graph& graph) { return clone(result, graph); });)
API(GPU(GraphDestroy), (GraphHandle graph), return destroy_graph(graph);)
API(GPU(GraphExecDestroy), (ExecHandle exec),
    return destroy_handle(Executable::kKind, exec) ? kSuccess : kInvalidValue;)
API(GPU(GraphInstantiateWithFlags),
    (ExecHandle * result, GraphHandle graph, unsigned long long flags),
    return instantiate(result, graph, flags);)
STREAM_API(GraphLaunch, (ExecHandle exec, StreamHandle stream),
           return with<Executable>(exec, kInvalidValue, [&](Executable& executable) {
             return submit(stream, executable.graph, executable.last_launch);
           });)
STREAM_API(GraphUpload, (ExecHandle exec, StreamHandle),
           return find<Executable>(exec) ? kSuccess : kInvalidValue;)

#ifdef __HIP_PLATFORM_AMD__
API(hipGraphInstantiate, (ExecHandle * result, GraphHandle graph, NodeHandle*, char*, size_t),
    return instantiate(result, graph, 0);)
API(hipGraphExecUpdate,
    (ExecHandle exec, GraphHandle graph, NodeHandle* at_fault, hipGraphExecUpdateResult* result),
    return give(at_fault, nullptr) ? kInvalidValue : update(exec, graph, result);)
STREAM_API(StreamGetCaptureInfo,
           (StreamHandle stream, hipStreamCaptureStatus* status, unsigned long long* id),
           return capture_status(stream, status, id);)
#else
API(cudaGraphInstantiate, (ExecHandle * result, GraphHandle graph, unsigned long long flags),
    return instantiate(result, graph, flags);)
API(cudaGraphExecUpdate, (ExecHandle exec, GraphHandle graph, cudaGraphExecUpdateResultInfo* info),
    return give(info, cudaGraphExecUpdateResultInfo{}) ? kInvalidValue
                                                       : update(exec, graph, &info->result);)
#endif

API(GPU(DeviceGraphMemTrim), (int device), return check_device(device);)

#define EDGES GraphHandle graph, const NodeHandle *from, const NodeHandle *to, size_t count
API(GPU(GraphAddDependencies), (EDGES), return change_edges(graph, from, to, count, depend);)
API(GPU(GraphRemoveDependencies), (EDGES),
    return change_edges(graph, from, to, count, forget_dependency);)
API(GPU(GraphDestroyNode), (NodeHandle node), return destroy_node(node);)

#define LIST NodeHandle *result, size_t *count
API(GPU(GraphGetNodes), (GraphHandle handle, LIST), return with_graph(handle, [&](Graph& graph) {
      return list_if(graph, result, count, [](Node&) { return true; });
    });)
API(GPU(GraphGetRootNodes), (GraphHandle handle, LIST),
    return with_graph(handle, [&](Graph& graph) {
      return list_if(graph, result, count, [](Node& node) { return node.dependencies.empty(); });
    });)
API(GPU(GraphGetEdges), (GraphHandle handle, NodeHandle* from, NodeHandle* to, size_t* count),
    return with_graph(handle, [&](Graph& graph) { return list_edges(graph, from, to, count); });)
API(GPU(GraphNodeGetDependencies), (NodeHandle handle, LIST),
    return with_node(handle, [&](Node& node) {
      return list(*node.graph, node.dependencies, result, count);
    });)
API(GPU(GraphNodeGetDependentNodes), (NodeHandle handle, LIST),
    return with_node(handle, [&](Node& node) {
      return list_if(*node.graph, result, count, [&](Node& other) {
        return std::ranges::count(other.dependencies, node.position);
      });
    });)
API(GPU(GraphNodeFindInClone), (NodeHandle * result, NodeHandle original, GraphHandle clone),
    return with_graph(clone, [&](Graph& graph) { return find_in_clone(result, original, graph); });)

STREAM_API(StreamBeginCapture, (StreamHandle stream, GPU(StreamCaptureMode) mode),
           return begin_capture(stream, CaptureMode(mode));)
STREAM_API(StreamBeginCaptureToGraph,
           (StreamHandle stream, GraphHandle graph, const NodeHandle* nodes,
            const GPU(GraphEdgeData) * edges, size_t count, GPU(StreamCaptureMode) mode),
           return capture_into(stream, graph, nodes, edges, count, mode);)
STREAM_API(StreamEndCapture, (StreamHandle stream, GraphHandle* result),
           return finish_capture(stream, result);)
STREAM_API(StreamIsCapturing, (StreamHandle stream, GPU(StreamCaptureStatus) * result),
           return capture_status(stream, result, nullptr);)
STREAM_API(StreamGetCaptureInfo_v2,
           (StreamHandle handle, GPU(StreamCaptureStatus) * status, unsigned long long* id,
            GraphHandle* graph, const NodeHandle** nodes, size_t* count),
           Status error = capture_status(handle, status, id);
           return error ? error : describe_capture(*find_stream(handle), graph, nodes, count);)
STREAM_API(StreamUpdateCaptureDependencies,
           (StreamHandle handle, NodeHandle* nodes, size_t count, unsigned flags),
           return with_stream(handle, [&](Stream& stream) {
             return set_dependencies(stream, nodes, count, flags);
           });)
API(GPU(ThreadExchangeStreamCaptureMode), (GPU(StreamCaptureMode) * mode),
    return mode ? give(mode, std::exchange(thread_capture_mode(), CaptureMode(*mode)))
                : kInvalidValue;)
