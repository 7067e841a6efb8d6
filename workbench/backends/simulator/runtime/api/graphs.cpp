// Graphs, built by hand or captured from streams.
#include <algorithm>

#include "vendor.h"

namespace {

using GraphHandle = GPU(Graph_t);
using ExecHandle = GPU(GraphExec_t);
using NodeHandle = GPU(GraphNode_t);
using KernelNode = GPU(KernelNodeParams);

Graph* graph_of(const void* handle) { return static_cast<Graph*>(const_cast<void*>(handle)); }
Graph::Node* node_of(NodeHandle handle) { return reinterpret_cast<Graph::Node*>(handle); }

// Where a new node goes.
struct Place {
  NodeHandle* result;
  GraphHandle graph;
  const NodeHandle* dependencies;
  size_t count;

  Status add(Work work) const {
    if (!graph || (count && !dependencies)) return kInvalidValue;
    std::vector<Graph::Node*> before(count);
    std::transform(dependencies, dependencies + count, before.begin(), node_of);
    return give(result, graph_of(graph)->add(std::move(work), before));
  }

  Status add(const Copy& copy) const {
    Status status = copy.check();
    return status ? status : add(copy.work());
  }
};

Status kernel_work(const KernelNode* p, Work& work) {
  if (!p) return kInvalidValue;
  return prepare_launch(
      {find_kernel(p->func), to_dim3(p->gridDim), to_dim3(p->blockDim), p->sharedMemBytes},
      p->kernelParams, work);
}

Status clone_into(auto* result, GraphHandle graph) {
  return graph ? give(result, graph_of(graph)->clone()) : kInvalidValue;
}

Status destroy(const void* graph) {
  delete graph_of(graph);
  return graph ? kSuccess : kInvalidValue;
}

Status update(ExecHandle exec, GraphHandle graph) {
  if (!exec || !graph) return kInvalidValue;
  *graph_of(exec) = std::move(*std::unique_ptr<Graph>(graph_of(graph)->clone()));
  return kSuccess;
}

}  // namespace

#define PLACE NodeHandle *result, GraphHandle graph, const NodeHandle *dependencies, size_t count
#define AT_PLACE \
  Place { result, graph, dependencies, count }

API(GPU(GraphCreate), (GraphHandle * result, unsigned), return give(result, new Graph);)
API(GPU(GraphClone), (GraphHandle * result, GraphHandle graph), return clone_into(result, graph);)
API(GPU(GraphDestroy), (GraphHandle graph), return destroy(graph);)
API(GPU(GraphExecDestroy), (ExecHandle exec), return destroy(exec);)
API(GPU(GraphInstantiateWithFlags), (ExecHandle * result, GraphHandle graph, unsigned long long),
    return clone_into(result, graph);)
API(GPU(GraphLaunch), (ExecHandle exec, StreamHandle stream),
    return exec ? submit(stream, [=] { graph_of(exec)->run(); }) : kInvalidValue;)
API(GPU(GraphUpload), (ExecHandle exec, StreamHandle), return exec ? kSuccess : kInvalidValue;)

#ifdef __HIP_PLATFORM_AMD__
API(hipGraphInstantiate, (ExecHandle * result, GraphHandle graph, NodeHandle*, char*, size_t),
    return clone_into(result, graph);)
API(hipGraphExecUpdate,
    (ExecHandle exec, GraphHandle graph, NodeHandle*, hipGraphExecUpdateResult* result),
    give(result, hipGraphExecUpdateSuccess);
    return update(exec, graph);)
#else
API(cudaGraphInstantiate, (ExecHandle * result, GraphHandle graph, unsigned long long),
    return clone_into(result, graph);)
API(cudaGraphExecUpdate,
    (ExecHandle exec, GraphHandle graph, cudaGraphExecUpdateResultInfo* result),
    give(result, cudaGraphExecUpdateResultInfo{});
    return update(exec, graph);)
#endif

API(GPU(GraphAddEmptyNode), (PLACE), return AT_PLACE.add([] {});)
API(GPU(GraphAddKernelNode), (PLACE, const KernelNode* parameters), Work work;
    Status status = kernel_work(parameters, work); return status ? status : AT_PLACE.add(work);)
API(GPU(GraphAddMemcpyNode), (PLACE, const GPU(Memcpy3DParms) * parameters),
    return parameters ? AT_PLACE.add(copy_3d(*parameters)) : kInvalidValue;)
API(GPU(GraphAddMemcpyNode1D),
    (PLACE, void* to, const void* from, size_t size, GPU(MemcpyKind) kind),
    return AT_PLACE.add(Copy{to, from, {size}, kind});)
API(GPU(GraphAddMemsetNode), (PLACE, const GPU(MemsetParams) * parameters),
    if (!parameters) return kInvalidValue;
    Pitched to(parameters->dst, parameters->pitch);
    Extent extent{parameters->width * parameters->elementSize, parameters->height};
    Status status = check_fill(to, extent);
    return status ? status : AT_PLACE.add([=, p = *parameters] {
      fill(to, extent, p.value, p.elementSize);
    });)
API(GPU(GraphAddMemAllocNode), (PLACE, GPU(MemAllocNodeParams) * parameters),
    if (!parameters) return kInvalidValue;
    Status status = allocate_for_graph(&parameters->dptr, parameters->bytesize);
    return status ? status : AT_PLACE.add([] {});)
API(GPU(GraphAddMemFreeNode), (PLACE, void* pointer),
    return find_allocation(pointer) ? AT_PLACE.add([] {}) : kInvalidValue;)
API(GPU(DeviceGraphMemTrim), (int device), return device ? kInvalidDevice : kSuccess;)
API(GPU(GraphAddHostNode), (PLACE, const GPU(HostNodeParams) * parameters),
    return parameters ? AT_PLACE.add(host_work(parameters->fn, parameters->userData))
                      : kInvalidValue;)
API(GPU(GraphAddChildGraphNode), (PLACE, GraphHandle child),
    return child ? AT_PLACE.add([copy = std::shared_ptr<Graph>(graph_of(child)->clone())] {
      copy->run();
    })
                 : kInvalidValue;)
API(GPU(GraphAddDependencies),
    (GraphHandle, const NodeHandle* from, const NodeHandle* to, size_t count),
    for (size_t i = 0; i < count; i++) node_of(to[i])->dependencies.push_back(node_of(from[i]));
    return kSuccess;)

API(GPU(GraphGetNodes), (GraphHandle graph, NodeHandle* nodes, size_t* count),
    if (!graph || !count) return kInvalidValue;
    auto& all = graph_of(graph)->nodes; *count = nodes ? std::min(*count, all.size()) : all.size();
    for (size_t i = 0; nodes && i < *count; i++) give(nodes + i, all[i].get()); return kSuccess;)
API(GPU(GraphKernelNodeSetParams), (NodeHandle node, const KernelNode* parameters),
    return node ? kernel_work(parameters, node_of(node)->work) : kInvalidValue;)
API(GPU(GraphExecKernelNodeSetParams),
    (ExecHandle exec, NodeHandle node, const KernelNode* parameters),
    if (exec) for (auto& copy : graph_of(exec)->nodes) if (
        copy->original == node_of(node)) return kernel_work(parameters, copy->work);
    return kInvalidValue;)

API(GPU(StreamBeginCapture), (StreamHandle handle, GPU(StreamCaptureMode)),
    Stream* stream = find_stream(handle);
    if (!stream || stream->capture) return stream ? kIllegalState : kInvalidHandle;
    stream->capture = new Graph; return kSuccess;)
API(GPU(StreamEndCapture), (StreamHandle handle, GraphHandle* result),
    Stream* stream = find_stream(handle);
    if (!stream || !stream->capture) return stream ? kIllegalState : kInvalidHandle;
    Graph* graph = stream->capture; end_capture(graph); return give(result, graph);)
API(GPU(StreamIsCapturing), (StreamHandle handle, GPU(StreamCaptureStatus) * result),
    Stream* stream = find_stream(handle);
    return stream ? give(result, stream->capture != nullptr) : kInvalidHandle;)
