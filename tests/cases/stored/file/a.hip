#include <hip/hip_runtime.h>
#pragma GCC diagnostic ignored "-Wunused-value"  // hipError_t is [[nodiscard]]
void release(void* p) {
  hipFree(p);
}

int first = 1;
int second = 2;
int third = 3;
