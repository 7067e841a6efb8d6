// Copyright (c) 2026 The Workbench authors. Use, copy and change this file under the MIT License.
// SPDX-License-Identifier: MIT
//
// The form of cudaGraphExecUpdate that CUDA 12 introduced.
#pragma once

#include <hip/hip_runtime_api.h>

namespace cuda_compat {

struct graph_update_info {
  hipGraphExecUpdateResult result;
  hipGraphNode_t errorNode;
  hipGraphNode_t errorFromNode;  // HIP does not report it, so it is always null.
};

inline hipError_t update_graph(hipGraphExec_t executable, hipGraph_t graph,
                               graph_update_info* info) {
  graph_update_info unused;
  graph_update_info& out = info ? *info : unused;
  out = {};
  return hipGraphExecUpdate(executable, graph, &out.errorNode, &out.result);
}

}  // namespace cuda_compat
