// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// Conditional graph nodes, which HIP lacks.
//
// A graph that has some is cut at them into plain graphs. The host launches those in turn, and
// between them reads each condition and chooses the bodies to run.
#pragma once

#include <hip/hip_runtime.h>
#include <stdio.h>
#include <stdlib.h>

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#define CUDA_COMPAT_TRY(call) \
  if (hipError_t error = call) return error

namespace cuda_compat {
namespace graphs {

using ConditionalHandle = unsigned long long;  // The address of its value, in device memory.
enum ConditionalNodeType { CondTypeIf, CondTypeWhile, CondTypeSwitch };
enum ConditionalHandleFlags { CondAssignDefault = 1 };
constexpr hipGraphNodeType NodeTypeConditional = hipGraphNodeTypeCount;

struct ConditionalNodeParams {
  ConditionalHandle handle;
  ConditionalNodeType type;
  unsigned size;
  hipGraph_t* phGraph_out;
};

struct NodeParams : hipGraphNodeParams {
  ConditionalNodeParams conditional;
};

__device__ inline void SetConditional(ConditionalHandle handle, unsigned value) {
  atomicExch(reinterpret_cast<unsigned*>(handle), value);
}

namespace detail {

template <class Value>
__global__ void assign(Value* cuda_compat_condition, Value value) {
  *cuda_compat_condition = value;
}

// Memory may come and go while a stream is being captured.
template <class Call>
hipError_t in_any_capture(Call call) {
  hipStreamCaptureMode mode = hipStreamCaptureModeRelaxed;
  CUDA_COMPAT_TRY(hipThreadExchangeStreamCaptureMode(&mode));
  hipError_t result = call();
  CUDA_COMPAT_TRY(hipThreadExchangeStreamCaptureMode(&mode));
  return result;
}

struct Condition {
  unsigned *value = nullptr, initial = 0;
  bool is_reset = false, is_set = false;
  hipGraph_t graph = nullptr;

  ~Condition() {
    (void)in_any_capture([&] { return hipFree(value); });
  }
};

struct Conditional {
  std::shared_ptr<Condition> condition;
  ConditionalNodeType type;
  std::vector<hipGraph_t> bodies;
};

// A plain graph, which may be null, or a conditional node.
struct Step {
  std::shared_ptr<hipGraphExec> plain;
  std::shared_ptr<Condition> condition;
  ConditionalNodeType type;
  std::vector<std::vector<Step>> bodies;
};
using Plan = std::vector<Step>;

struct Known {
  std::recursive_mutex mutex;
  std::map<ConditionalHandle, std::shared_ptr<Condition>> unused;
  std::map<hipGraph_t, std::map<hipGraphNode_t, Conditional>> conditionals;
  std::map<hipGraphExec_t, std::shared_ptr<Plan>> plans;
};
using Lock = std::lock_guard<std::recursive_mutex>;

// It outlasts HIP's runtime, so it is never destroyed.
inline Known& known() {
  static Known* all = new Known;
  return *all;
}

// What HIP's own graph has in the node's place.
inline void refuse(void*) {
  fputs(
      "A graph with conditional nodes must be instantiated and launched through "
      "cuda_compat::graphs, and cannot be cloned or nested.\n",
      stderr);
  abort();
}

inline hipError_t dependencies(hipGraphNode_t node, std::vector<hipGraphNode_t>& result) {
  size_t count = 0;
  CUDA_COMPAT_TRY(hipGraphNodeGetDependencies(node, nullptr, &count));
  result.resize(count);
  return count ? hipGraphNodeGetDependencies(node, result.data(), &count) : hipSuccess;
}

// For each node, the most conditional nodes on any path to it.
inline hipError_t find_levels(hipGraph_t graph, std::vector<hipGraphNode_t>& nodes,
                              std::map<hipGraphNode_t, size_t>& levels) {
  size_t count = 0;
  CUDA_COMPAT_TRY(hipGraphGetNodes(graph, nullptr, &count));
  nodes.resize(count);
  if (count) CUDA_COMPAT_TRY(hipGraphGetNodes(graph, nodes.data(), &count));
  std::vector<hipGraphNode_t> earlier;
  for (bool has_changed = true; std::exchange(has_changed, false);)
    for (hipGraphNode_t node : nodes) {
      CUDA_COMPAT_TRY(dependencies(node, earlier));
      for (hipGraphNode_t other : earlier) {
        size_t level = levels[other] + known().conditionals[graph].count(other);
        if (level > count) return hipErrorInvalidValue;  // A cycle.
        if (level > levels[node]) levels[node] = level, has_changed = true;
      }
    }
  return hipSuccess;
}

// An executable graph of `graph` without these nodes.
inline hipError_t instantiate_without(hipGraph_t graph, const std::vector<hipGraphNode_t>& others,
                                      Step& step) {
  hipGraph_t clone;
  CUDA_COMPAT_TRY(hipGraphClone(&clone, graph));
  std::shared_ptr<ihipGraph> owner(clone, hipGraphDestroy);
  for (hipGraphNode_t node : others) {
    CUDA_COMPAT_TRY(hipGraphNodeFindInClone(&node, node, clone));
    CUDA_COMPAT_TRY(hipGraphDestroyNode(node));
  }
  hipGraphExec_t made;
  CUDA_COMPAT_TRY(hipGraphInstantiateWithFlags(&made, clone, 0));
  step.plain.reset(made, hipGraphExecDestroy);
  return hipSuccess;
}

inline hipError_t make_plan(hipGraph_t graph, Plan& plan) {
  std::vector<hipGraphNode_t> nodes;
  std::map<hipGraphNode_t, size_t> levels;
  CUDA_COMPAT_TRY(find_levels(graph, nodes, levels));
  const auto& conditionals = known().conditionals[graph];
  for (size_t level = 0; level <= conditionals.size(); level++) {
    std::vector<hipGraphNode_t> others;
    for (hipGraphNode_t node : nodes)
      if (levels[node] != level || conditionals.count(node)) others.push_back(node);
    if (others.size() < nodes.size())
      CUDA_COMPAT_TRY(instantiate_without(graph, others, plan.emplace_back()));
    for (hipGraphNode_t node : others) {
      if (levels[node] != level) continue;
      const Conditional& own = conditionals.at(node);
      plan.push_back({nullptr, own.condition, own.type, {}});
      for (hipGraph_t body : own.bodies)
        CUDA_COMPAT_TRY(make_plan(body, plan.back().bodies.emplace_back()));
    }
  }
  return hipSuccess;
}

inline void set_defaults(const Plan& plan, hipStream_t stream) {
  for (const Step& step : plan) {
    Condition* one = step.condition.get();
    if (one && (!std::exchange(one->is_set, true) || one->is_reset))
      assign<<<1, 1, 0, stream>>>(one->value, one->initial);
    for (const Plan& body : step.bodies) set_defaults(body, stream);
  }
}

inline hipError_t run(const Plan& plan, hipStream_t stream) {
  for (const Step& step : plan) {
    if (step.plain) CUDA_COMPAT_TRY(hipGraphLaunch(step.plain.get(), stream));
    for (bool goes_on = !step.plain; goes_on;) {
      unsigned value = 0;
      CUDA_COMPAT_TRY(hipMemcpyAsync(&value, step.condition->value, sizeof value,
                                     hipMemcpyDeviceToHost, stream));
      CUDA_COMPAT_TRY(hipStreamSynchronize(stream));
      unsigned body = step.type == CondTypeSwitch ? value : value == 0;
      if (body < step.bodies.size()) CUDA_COMPAT_TRY(run(step.bodies[body], stream));
      goes_on = step.type == CondTypeWhile && value;
    }
  }
  return hipSuccess;
}

inline hipError_t add_plan(hipGraphExec_t* result, hipGraph_t graph) {
  Lock lock(known().mutex);
  auto found = known().conditionals.find(graph);
  if (found == known().conditionals.end() || found->second.empty()) return hipSuccess;
  return make_plan(graph, *(known().plans[*result] = std::make_shared<Plan>()));
}

}  // namespace detail

inline hipError_t ConditionalHandleCreate(ConditionalHandle* result, hipGraph_t graph,
                                          unsigned initial = 0, unsigned flags = 0) {
  if (!result || !graph || flags > CondAssignDefault) return hipErrorInvalidValue;
  auto made = std::make_shared<detail::Condition>();
  made->initial = initial, made->is_reset = flags, made->graph = graph;
  CUDA_COMPAT_TRY(
      detail::in_any_capture([&] { return hipMalloc(&made->value, sizeof(unsigned)); }));
  detail::Lock lock(detail::known().mutex);
  detail::known().unused[*result = reinterpret_cast<ConditionalHandle>(made->value)] = made;
  return hipSuccess;
}

inline hipError_t AddNode(hipGraphNode_t* result, hipGraph_t graph, const hipGraphNode_t* before,
                          size_t count, NodeParams* given) {
  if (!given || given->type != NodeTypeConditional)
    return hipGraphAddNode(result, graph, before, count, given);
  ConditionalNodeParams& wanted = given->conditional;
  detail::Lock lock(detail::known().mutex);
  auto found = detail::known().unused.find(wanted.handle);
  unsigned most = wanted.type == CondTypeSwitch ? ~0u : wanted.type == CondTypeIf ? 2 : 1;
  if (found == detail::known().unused.end() || !wanted.size || wanted.size > most)
    return hipErrorInvalidValue;
  const hipHostNodeParams placeholder = {detail::refuse, nullptr};
  CUDA_COMPAT_TRY(hipGraphAddHostNode(result, graph, before, count, &placeholder));
  detail::Conditional& node = detail::known().conditionals[graph][*result];
  node = {found->second, wanted.type, std::vector<hipGraph_t>(wanted.size)};
  detail::known().unused.erase(found);
  for (hipGraph_t& body : node.bodies) CUDA_COMPAT_TRY(hipGraphCreate(&body, 0));
  wanted.phGraph_out = node.bodies.data();
  return hipSuccess;
}

// The form of CUDA 13.
inline hipError_t AddNode(hipGraphNode_t* result, hipGraph_t graph, const hipGraphNode_t* before,
                          const hipGraphEdgeData* edges, size_t count, NodeParams* given) {
  return edges ? hipErrorNotSupported : AddNode(result, graph, before, count, given);
}

inline hipError_t InstantiateWithFlags(hipGraphExec_t* result, hipGraph_t graph,
                                       unsigned long long flags = 0) {
  CUDA_COMPAT_TRY(hipGraphInstantiateWithFlags(result, graph, flags));
  return detail::add_plan(result, graph);
}
inline hipError_t Instantiate(hipGraphExec_t* result, hipGraph_t graph,
                              unsigned long long flags = 0) {
  return InstantiateWithFlags(result, graph, flags);
}
inline hipError_t Instantiate(hipGraphExec_t* result, hipGraph_t graph, hipGraphNode_t* at_fault,
                              char* log, size_t size) {
  CUDA_COMPAT_TRY(hipGraphInstantiate(result, graph, at_fault, log, size));
  return detail::add_plan(result, graph);
}

inline hipError_t Launch(hipGraphExec_t executable, hipStream_t stream) {
  std::shared_ptr<detail::Plan> plan;
  {
    detail::Lock lock(detail::known().mutex);
    auto found = detail::known().plans.find(executable);
    if (found != detail::known().plans.end()) plan = found->second;
  }
  if (!plan) return hipGraphLaunch(executable, stream);
  detail::set_defaults(*plan, stream);
  CUDA_COMPAT_TRY(detail::run(*plan, stream));
  return hipStreamSynchronize(stream);  // The graph's next launch may be in another stream.
}

inline hipError_t ExecDestroy(hipGraphExec_t executable) {
  detail::Lock lock(detail::known().mutex);
  detail::known().plans.erase(executable);
  return hipGraphExecDestroy(executable);
}

inline hipError_t Destroy(hipGraph_t graph) {
  detail::Known& known = detail::known();
  detail::Lock lock(known.mutex);
  for (auto one = known.unused.begin(); one != known.unused.end();)
    one = one->second->graph == graph ? known.unused.erase(one) : std::next(one);
  for (auto& node : known.conditionals[graph])
    for (hipGraph_t body : node.second.bodies) CUDA_COMPAT_TRY(Destroy(body));
  known.conditionals.erase(graph);
  return hipGraphDestroy(graph);
}

}  // namespace graphs
}  // namespace cuda_compat

#undef CUDA_COMPAT_TRY
