// CUDA 13's forms of the calls that take data for a graph's edges, for the headers of CUDA 12.
#pragma once

#include <cuda_runtime_api.h>

inline cudaError_t cudaGraphAddNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                    const cudaGraphNode_t* before, const cudaGraphEdgeData* edges,
                                    size_t count, cudaGraphNodeParams* parameters) {
  return edges ? cudaGraphAddNode_v2(node, graph, before, edges, count, parameters)
               : cudaGraphAddNode(node, graph, before, count, parameters);
}

inline cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                            unsigned long long* id, cudaGraph_t* graph,
                                            const cudaGraphNode_t** last,
                                            const cudaGraphEdgeData** edges, size_t* count) {
  return edges ? cudaStreamGetCaptureInfo_v3(stream, status, id, graph, last, edges, count)
               : cudaStreamGetCaptureInfo(stream, status, id, graph, last, count);
}

inline cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t* last,
                                                       const cudaGraphEdgeData* edges, size_t count,
                                                       unsigned flags) {
  return edges ? cudaStreamUpdateCaptureDependencies_v2(stream, last, edges, count, flags)
               : cudaStreamUpdateCaptureDependencies(stream, last, count, flags);
}
