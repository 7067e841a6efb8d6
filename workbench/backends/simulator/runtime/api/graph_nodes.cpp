// Making the nodes of graphs, and changing them, also in an executable graph.
#include "../host/trace.h"
#include "conditions.h"

namespace {

using KernelNode = GPU(KernelNodeParams);
using Kind = GPU(MemcpyKind);

// A node that is in no graph yet, or why there is none.
struct Made {
  Status status;
  Node node = {};
};

Made from_transfer(const auto& transfer) {
  Status status = transfer.check();
  return status ? Made{status} : Made{kSuccess, {transfer.work()}};
}

// `make(work)` gives a status.
Made from_work(auto make) {
  Made made{};
  return made.status = make(made.node.work), made;
}

Made kernel(const KernelNode* p) {
  if (!p) return {kInvalidValue};
  Launch launch{find_kernel(p->func), to_dim3(p->gridDim), to_dim3(p->blockDim), p->sharedMemBytes};
  return from_work(
      [&](Work& work) { return prepare_launch(p->func, launch, p->kernelParams, work); });
}

Made copy(const GPU(Memcpy3DParms) * parameters) {
  std::optional<Copy> copy = copy_3d(parameters);
  return copy ? from_transfer(*copy) : Made{kInvalidValue};
}

Made copy(const void* symbol, size_t offset, const void* other, size_t size, Kind kind,
          Direction usual) {
  std::optional<Copy> copy;
  Status status = symbol_copy(symbol, offset, other, size, kind, usual, copy);
  return status ? Made{status} : from_transfer(*copy);
}

Made fill(const GPU(MemsetParams) * p) {
  if (!p || !p->height || (p->elementSize != 1 && p->elementSize != 2 && p->elementSize != 4))
    return {refuse(kInvalidValue, "a fill needs a row, and elements of 1, 2 or 4 bytes")};
  return from_transfer(
      Fill{{p->dst, p->pitch}, {p->width * p->elementSize, p->height}, p->value, p->elementSize});
}

Made host_function(const GPU(HostNodeParams) * p) {
  return p && p->fn ? Made{kSuccess, {host_work(p->fn, p->userData)}} : Made{kInvalidValue};
}

Made child(GraphHandle handle) {
  std::shared_ptr<Graph> graph = find<Graph>(handle);
  if (!graph) return {kInvalidValue};
  return {kSuccess, {{Work::ChildGraph}, std::make_shared<Graph>(graph->copy())}};
}

Made event(GPU(Event_t) handle, bool records) {
  std::shared_ptr<StreamEvent> event = find<StreamEvent>(handle);
  return event ? Made{kSuccess, event_node(event, records)} : Made{kInvalidValue};
}

// CUDA's second versions of the parameters start as the first do.
Made any_node(GPU(GraphNodeParams) * p) {
  if (!p) return {kInvalidValue};
  switch (p->type) {
    case GPU(GraphNodeTypeKernel):
      return kernel(reinterpret_cast<const KernelNode*>(&p->kernel));
    case GPU(GraphNodeTypeMemcpy):
      return copy(&p->memcpy.copyParams);
    case GPU(GraphNodeTypeMemset):
      return fill(reinterpret_cast<const GPU(MemsetParams)*>(&p->memset));
    case GPU(GraphNodeTypeHost):
      return host_function(reinterpret_cast<const GPU(HostNodeParams)*>(&p->host));
    case GPU(GraphNodeTypeEmpty):
      return {};
#ifndef __HIP_PLATFORM_AMD__
    case cudaGraphNodeTypeConditional:
      return from_work([&](Work& work) { return conditional_work(p->conditional, work); });
#endif
    default:
      unsupported(format("adding a node of type %d by its parameters", p->type));
  }
}

GPU(GraphNodeType) type_of(const Node& node) {
  BY_VENDOR(if (is_conditional(node.work)) return cudaGraphNodeTypeConditional, );
  if (node.use_event)
    return node.records ? GPU(GraphNodeTypeEventRecord) : GPU(GraphNodeTypeWaitEvent);
  switch (node.work.kind) {
    case Work::Empty:
      return GPU(GraphNodeTypeEmpty);
    case Work::Kernel:
    case Work::Library:
      return GPU(GraphNodeTypeKernel);
    case Work::Copy:
      return GPU(GraphNodeTypeMemcpy);
    case Work::Fill:
      return GPU(GraphNodeTypeMemset);
    case Work::Allocate:
      return GPU(GraphNodeTypeMemAlloc);
    case Work::Free:
      return GPU(GraphNodeTypeMemFree);
    case Work::HostFunction:
      return GPU(GraphNodeTypeHost);
    default:
      return GPU(GraphNodeTypeGraph);
  }
}

Status add(NodeHandle* result, GraphHandle handle, const NodeHandle* dependencies, size_t count,
           Made made) {
  if (made.status) return made.status;
  if (!result || (count && !dependencies)) return kInvalidValue;
  return with_graph(handle, [&](Graph& graph) {
    for (size_t i = 0; i < count; i++)
      if (Status status = depend(graph, made.node, dependencies[i])) return status;
    graph.add(std::move(made.node));
    return give(result, handle_of(graph.nodes.back()));
  });
}

Status change(Node& node, const Made& made) {
  if (made.status) return made.status;
  if (type_of(node) != type_of(made.node))
    return refuse(kInvalidValue, "the node is of another type");
  node.work = made.node.work, node.child = made.node.child, node.use_event = made.node.use_event;
  return kSuccess;
}

// Calls `use` with the node of an executable graph that was made from `handle`.
template <typename Use>
Status with_instance(ExecHandle exec, NodeHandle handle, Use use) {
  return with<Executable>(exec, kInvalidValue, [&](Executable& executable) {
    if (!find<Node>(handle)) return kInvalidValue;
    for (const auto& node : executable.graph.nodes)
      if (node->handle == handle) return use(*node);
    return kInvalidValue;
  });
}

// The arguments are the node's own, and last until it is changed.
Status describe_kernel(Node& node, KernelNode* result) {
  if (node.work.kind == Work::Library) unsupported("asking for the kernel of a library's call");
  KernelRun* run = node.work.run.target<KernelRun>();
  if (!run || give(result, KernelNode{})) return kInvalidValue;
  Launch& launch = run->launch;
  run->places_of_arguments.clear();
  for (const Argument& argument : launch.kernel->arguments)
    run->places_of_arguments.push_back(launch.arguments.data() + argument.offset);
  result->func = const_cast<void*>(run->function);
  result->gridDim = {launch.grid.x, launch.grid.y, launch.grid.z};
  result->blockDim = {launch.block.x, launch.block.y, launch.block.z};
  result->sharedMemBytes = launch.shared_bytes;
  result->kernelParams = run->places_of_arguments.data();
  return kSuccess;
}

Status set_enabled(Node& node, bool is_enabled) {
  const Work::Kind kind = node.work.kind;
  if (kind != Work::Kernel && kind != Work::Library && kind != Work::Copy && kind != Work::Fill)
    return refuse(kInvalidValue, "only kernels, copies and fills can be disabled");
  return node.is_enabled = is_enabled, kSuccess;
}

}  // namespace

#define LIST(...) __VA_ARGS__
#define SLOT NodeHandle *result, GraphHandle graph, const NodeHandle *dependencies, size_t count
#define ADD(name, parameters, ...)                  \
  API(GPU(GraphAdd##name), (SLOT, LIST parameters), \
      return add(result, graph, dependencies, count, __VA_ARGS__);)
#define SET(name, parameters, ...)                            \
  API(GPU(Graph##name), (NodeHandle handle, LIST parameters), \
      return with_node(handle, [&](Node& node) { return change(node, __VA_ARGS__); });)
#define SET_IN_EXEC(name, parameters, ...)                                         \
  API(GPU(GraphExec##name), (ExecHandle exec, NodeHandle handle, LIST parameters), \
      return with_instance(exec, handle, [&](Node& node) { return change(node, __VA_ARGS__); });)
#define NODE(adder, setter, ...) \
  ADD(adder, __VA_ARGS__) SET(setter, __VA_ARGS__) SET_IN_EXEC(setter, __VA_ARGS__)

NODE(KernelNode, KernelNodeSetParams, (const KernelNode* p), kernel(p))
NODE(MemsetNode, MemsetNodeSetParams, (const GPU(MemsetParams) * p), fill(p))
NODE(HostNode, HostNodeSetParams, (const GPU(HostNodeParams) * p), host_function(p))
NODE(EventRecordNode, EventRecordNodeSetEvent, (GPU(Event_t) given), event(given, true))
NODE(EventWaitNode, EventWaitNodeSetEvent, (GPU(Event_t) given), event(given, false))
NODE(MemcpyNode1D, MemcpyNodeSetParams1D, (void* to, const void* from, size_t size, Kind kind),
     from_transfer(Copy{to, from, {size}, kind}))
NODE(MemcpyNodeToSymbol, MemcpyNodeSetParamsToSymbol,
     (const void* symbol, const void* from, size_t size, size_t offset, Kind kind),
     copy(symbol, offset, from, size, kind, kHostToDevice))
NODE(MemcpyNodeFromSymbol, MemcpyNodeSetParamsFromSymbol,
     (void* to, const void* symbol, size_t size, size_t offset, Kind kind),
     copy(symbol, offset, to, size, kind, kDeviceToHost))

ADD(MemcpyNode, (const GPU(Memcpy3DParms) * p), copy(p))
SET(MemcpyNodeSetParams, (const GPU(Memcpy3DParms) * p), copy(p))
SET_IN_EXEC(MemcpyNodeSetParams, (BY_VENDOR(const, ) GPU(Memcpy3DParms) * p), copy(p))
ADD(ChildGraphNode, (GraphHandle given), child(given))
SET_IN_EXEC(ChildGraphNodeSetParams, (GraphHandle given), child(given))
ADD(MemAllocNode, (GPU(MemAllocNodeParams) * p), from_work([&](Work& work) {
      return p ? allocate_for_graph(&p->dptr, p->bytesize, work) : kInvalidValue;
    }))
ADD(MemFreeNode, (void* pointer),
    from_work([&](Work& work) { return free_for_graph(pointer, work); }))
ADD(Node, (GPU(GraphNodeParams) * p), any_node(p))
API(GPU(GraphAddEmptyNode), (SLOT), return add(result, graph, dependencies, count, {});)

API(GPU(GraphNodeGetType), (NodeHandle handle, GPU(GraphNodeType) * result),
    return with_node(handle, [&](Node& node) { return give(result, type_of(node)); });)
API(GPU(GraphKernelNodeGetParams), (NodeHandle handle, KernelNode* result),
    return with_node(handle, [&](Node& node) { return describe_kernel(node, result); });)
API(GPU(GraphNodeSetEnabled), (ExecHandle exec, NodeHandle handle, unsigned is_enabled),
    return with_instance(exec, handle, [&](Node& node) { return set_enabled(node, is_enabled); });)
API(GPU(GraphNodeGetEnabled), (ExecHandle exec, NodeHandle handle, unsigned* result),
    return with_instance(exec, handle, [&](Node& node) { return give(result, node.is_enabled); });)
