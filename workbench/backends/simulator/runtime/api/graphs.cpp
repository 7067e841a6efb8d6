// Graphs, built by hand or captured from streams.
#include <algorithm>
#include <utility>

#include "vendor.h"

namespace {

using GraphHandle = GPU(Graph_t);
using ExecHandle = GPU(GraphExec_t);
using NodeHandle = GPU(GraphNode_t);
using KernelNode = GPU(KernelNodeParams);

struct Executable {
  static constexpr const char* kKind = "executable graph";

  Graph graph;
  Clock last_launch = {};
};

template <typename Use>
Status with_graph(GraphHandle handle, Use use) {
  return with<Graph>(handle, kInvalidValue, use);
}

// A captured node gets its handle when the program first asks for it.
NodeHandle handle_of(const std::shared_ptr<Node>& node) {
  if (!node->handle) node->handle = handle_for(node);
  return NodeHandle(node->handle);
}

Status depend(const Graph& graph, Node& node, NodeHandle handle) {
  std::shared_ptr<Node> before = find<Node>(handle);
  if (!before || before->graph != &graph || before.get() == &node ||
      std::ranges::count(node.dependencies, before->position))
    return refuse(kInvalidValue, "a dependency is repeated, or is no other node of the graph");
  node.dependencies.push_back(before->position);
  return kSuccess;
}

// Where a new node goes.
struct Slot {
  NodeHandle* result;
  GraphHandle handle;
  const NodeHandle* dependencies;
  size_t count;

  Status add(Node node) const {
    if (!result || (count && !dependencies)) return kInvalidValue;
    return with_graph(handle, [&](Graph& graph) {
      for (size_t i = 0; i < count; i++)
        if (Status status = depend(graph, node, dependencies[i])) return status;
      graph.add(std::move(node));
      return give(result, handle_of(graph.nodes.back()));
    });
  }

  // `make(work)` gives a status.
  Status add_made(auto make) const {
    Work work;
    Status status = make(work);
    return status ? status : add({std::move(work)});
  }

  Status add_transfer(const auto& transfer) const {
    Status status = transfer.check();
    return status ? status : add({transfer.work()});
  }
};

Status kernel_work(const KernelNode* p, Work& work) {
  if (!p) return kInvalidValue;
  return prepare_launch(
      {find_kernel(p->func), to_dim3(p->gridDim), to_dim3(p->blockDim), p->sharedMemBytes},
      p->kernelParams, work);
}

Status add_fill(const Slot& slot, const GPU(MemsetParams) * p) {
  if (!p || !p->height || (p->elementSize != 1 && p->elementSize != 2 && p->elementSize != 4))
    return refuse(kInvalidValue, "a fill needs a row, and elements of 1, 2 or 4 bytes");
  return slot.add_transfer(
      Fill{{p->dst, p->pitch}, {p->width * p->elementSize, p->height}, p->value, p->elementSize});
}

Status clone(GraphHandle* result, const Graph& graph) {
  auto copy = std::make_shared<Graph>();
  for (const auto& node : graph.nodes) copy->add(*node).handle = nullptr;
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
    return give(result, handle_for(std::make_shared<Executable>(graph.copy())));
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

Status list_nodes(const Graph& graph, NodeHandle* nodes, size_t* count) {
  if (!count) return kInvalidValue;
  *count = nodes ? std::min(*count, graph.nodes.size()) : graph.nodes.size();
  for (size_t i = 0; nodes && i < *count; i++) nodes[i] = handle_of(graph.nodes[i]);
  return kSuccess;
}

Status add_dependencies(Graph& graph, const NodeHandle* from, const NodeHandle* to, size_t count) {
  Status status = count && !(from && to) ? kInvalidValue : kSuccess;
  for (size_t i = 0; i < count && !status; i++)
    status = with<Node>(to[i], kInvalidValue, [&](Node& node) {
      return node.graph == &graph ? depend(graph, node, from[i]) : kInvalidValue;
    });
  return status;
}

Status set_kernel(Node& node, const KernelNode* parameters) {
  return node.work.kind == Work::Kernel ? kernel_work(parameters, node.work) : kInvalidValue;
}

Status set_kernel_in(Executable& executable, NodeHandle handle, const KernelNode* parameters) {
  if (!find<Node>(handle)) return kInvalidValue;
  for (const auto& node : executable.graph.nodes)
    if (node->handle == handle) return set_kernel(*node, parameters);
  return kInvalidValue;
}

Status finish_capture(StreamHandle stream, GraphHandle* result) {
  void* graph = nullptr;
  Status status = result ? end_capture(stream, graph) : kInvalidValue;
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

}  // namespace

#define SLOT NodeHandle *result, GraphHandle graph, const NodeHandle *dependencies, size_t count
#define AT_SLOT \
  Slot { result, graph, dependencies, count }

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

API(GPU(GraphAddEmptyNode), (SLOT), return AT_SLOT.add({});)
API(GPU(GraphAddKernelNode), (SLOT, const KernelNode* parameters),
    return AT_SLOT.add_made([&](Work& work) { return kernel_work(parameters, work); });)
API(GPU(GraphAddMemcpyNode), (SLOT, const GPU(Memcpy3DParms) * parameters),
    std::optional<Copy> copy = copy_3d(parameters);
    return copy ? AT_SLOT.add_transfer(*copy) : kInvalidValue;)
API(GPU(GraphAddMemcpyNode1D),
    (SLOT, void* to, const void* from, size_t size, GPU(MemcpyKind) kind),
    return AT_SLOT.add_transfer(Copy{to, from, {size}, kind});)
API(GPU(GraphAddMemsetNode), (SLOT, const GPU(MemsetParams) * parameters),
    return add_fill(AT_SLOT, parameters);)
API(GPU(GraphAddMemAllocNode), (SLOT, GPU(MemAllocNodeParams) * p),
    return AT_SLOT.add_made([&](Work& work) {
      return p ? allocate_for_graph(&p->dptr, p->bytesize, work) : kInvalidValue;
    });)
API(GPU(GraphAddMemFreeNode), (SLOT, void* pointer),
    return AT_SLOT.add_made([&](Work& work) { return free_for_graph(pointer, work); });)
API(GPU(DeviceGraphMemTrim), (int device), return device ? kInvalidDevice : kSuccess;)
API(GPU(GraphAddHostNode), (SLOT, const GPU(HostNodeParams) * p),
    return p && p->fn ? AT_SLOT.add({host_work(p->fn, p->userData)}) : kInvalidValue;)
API(GPU(GraphAddChildGraphNode), (SLOT, GraphHandle handle),
    return with_graph(handle, [&](Graph& child) {
      return AT_SLOT.add({{Work::ChildGraph}, std::make_shared<Graph>(child.copy())});
    });)
API(GPU(GraphAddDependencies),
    (GraphHandle handle, const NodeHandle* from, const NodeHandle* to, size_t count),
    return with_graph(handle,
                      [&](Graph& graph) { return add_dependencies(graph, from, to, count); });)

API(GPU(GraphGetNodes), (GraphHandle handle, NodeHandle* nodes, size_t* count),
    return with_graph(handle, [&](Graph& graph) { return list_nodes(graph, nodes, count); });)
API(GPU(GraphKernelNodeSetParams), (NodeHandle handle, const KernelNode* parameters),
    return with<Node>(handle, kInvalidValue,
                      [&](Node& node) { return set_kernel(node, parameters); });)
API(GPU(GraphExecKernelNodeSetParams),
    (ExecHandle exec, NodeHandle node, const KernelNode* parameters),
    return with<Executable>(exec, kInvalidValue, [&](Executable& executable) {
      return set_kernel_in(executable, node, parameters);
    });)

STREAM_API(StreamBeginCapture, (StreamHandle stream, GPU(StreamCaptureMode) mode),
           return begin_capture(stream, CaptureMode(mode));)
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
