#include "conditions.h"

#ifndef __HIP_PLATFORM_AMD__

#include <atomic>

#include "../device_runtime.h"
#include "../host/trace.h"

namespace {

struct Condition {
  std::atomic<u32> value = 0;
  std::optional<u32> at_launch;
  bool is_used = false;
};
// By their handles, which count from 1.
struct Conditions : std::map<u64, Condition> {};

void run_in_order(const Graph& graph, std::vector<Touch>& touches) {
  for (u32 position : graph.in_order()) {
    Node& node = *graph.nodes[position];
    if (node.child) run_in_order(*node.child, touches);
    if (node.use_event || node.work.kind >= Work::Allocate) {
      if (node.work.kind == Work::ChildGraph) continue;
      unsupported("events, allocations and host calls in the body of a conditional node");
    }
    if (!node.work.run || device_fault()) continue;
    for (const Touch& touch : node.work.run()) touches.push_back(touch);
    if (auto* kernel = node.work.run.target<KernelRun>(); kernel && kernel->launch.paused)
      unsupported("a kernel that waits for other work in the body of a conditional node");
  }
}

// The whole node is one piece of work, so the order within its bodies is not checked.
struct Conditional {
  Condition* condition;
  cudaGraphConditionalNodeType type;
  std::vector<std::shared_ptr<Graph>> bodies = {};
  std::shared_ptr<std::vector<GraphHandle>> handles = std::make_shared<std::vector<GraphHandle>>();

  std::vector<Touch> operator()() const {
    std::vector<Touch> touches;
    u32 chosen = type == cudaGraphCondTypeIf ? !condition->value : condition->value.load();
    if (type == cudaGraphCondTypeWhile)
      while (condition->value && !device_fault()) run_in_order(*bodies[0], touches);
    else if (chosen < bodies.size())
      run_in_order(*bodies[chosen], touches);
    return touches;
  }
};

void freeze(Graph& graph, std::vector<Condition*>& conditions) {
  for (const auto& node : graph.nodes)
    if (auto* conditional = node->work.run.target<Conditional>()) {
      conditions.push_back(conditional->condition);
      for (auto& body : conditional->bodies)
        freeze(*(body = std::make_shared<Graph>(body->copy())), conditions);
    }
}

}  // namespace

void freeze_conditions(Graph& executable) {
  std::vector<Condition*> conditions;
  freeze(executable, conditions);
  if (conditions.empty()) return;
  for (const auto& node : executable.nodes) node->dependencies.push_back(executable.nodes.size());
  executable.add({{Work::Empty, "", [conditions] {
                     for (Condition* one : conditions)
                       if (one->at_launch) one->value = *one->at_launch;
                     return std::vector<Touch>();
                   }}});
}

Status conditional_work(cudaConditionalNodeParams& p, Work& work) {
  auto found = forever<Conditions>().find(p.handle);
  u32 most = p.type == cudaGraphCondTypeIf ? 2 : p.type == cudaGraphCondTypeWhile ? 1 : ~0u;
  if (found == forever<Conditions>().end() || found->second.is_used || !p.size || p.size > most)
    return refuse(kInvalidValue, "its handle is not a new one, or its count of bodies is invalid");
  found->second.is_used = true;
  Conditional node{&found->second, p.type};
  for (u32 i = 0; i < p.size; i++)
    node.handles->push_back(
        GraphHandle(handle_for(node.bodies.emplace_back(std::make_shared<Graph>()))));
  p.phGraph_out = node.handles->data();
  work = {Work::Kernel, "a conditional node", node};
  return kSuccess;
}

bool is_conditional(const Work& work) { return work.run.target<Conditional>(); }

API(cudaGraphConditionalHandleCreate,
    (cudaGraphConditionalHandle * result, GraphHandle graph, unsigned value, unsigned flags),
    if (!find<Graph>(graph) || flags & ~cudaGraphCondAssignDefault) return kInvalidValue;
    u64 handle = forever<Conditions>().size() + 1;
    forever<Conditions>()[handle].at_launch = flags ? std::optional(value) : std::nullopt;
    return give(result, handle);)

bool sim::sim_set_condition(u64 handle, u32 value) {
  auto found = forever<Conditions>().find(handle);
  return found != forever<Conditions>().end() && (found->second.value = value, true);
}

#endif
