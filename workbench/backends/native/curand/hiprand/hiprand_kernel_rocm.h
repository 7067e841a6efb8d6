// Found before hipRAND's own file of this name, this gives an AMD target its back end for NVIDIA.
#pragma once

// <hiprand/hiprand.h> has declared this type for rocRAND already.
#define hiprandDiscreteDistribution_t hiprandCurandDiscreteDistribution_t
#include <hiprand/hiprand_kernel_nvcc.h>
#undef hiprandDiscreteDistribution_t
