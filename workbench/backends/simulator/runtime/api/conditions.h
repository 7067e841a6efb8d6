// CUDA's conditional nodes. HIP has none.
#pragma once

#include "graphs.h"

#ifdef __HIP_PLATFORM_AMD__
inline void freeze_conditions(Graph&) {}
#else
// Gives an executable graph its own copies of the bodies, and makes each launch set the defaults.
void freeze_conditions(Graph& executable);
Status conditional_work(cudaConditionalNodeParams& parameters, Work& work);
bool is_conditional(const Work& work);
#endif
