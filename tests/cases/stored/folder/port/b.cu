#include <hip/hip_runtime.h>
hipStream_t stream;
