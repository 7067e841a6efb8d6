// The driver API's pitched memory, fills and copies of rows.
#include <cuda.h>

#include <cstdio>

__global__ void add_place(char* rows, size_t pitch) {
  reinterpret_cast<int*>(rows + threadIdx.y * pitch)[threadIdx.x] += 10 * threadIdx.y + threadIdx.x;
}

int main() {
  cudaFree(nullptr);
  CUdeviceptr rows;
  size_t pitch;
  CUstream stream;
  cuStreamCreate(&stream, 0);
  cuMemAllocPitch(&rows, &pitch, 4 * sizeof(int), 3, sizeof(int));
  cuMemsetD32Async(rows, 100, 3 * pitch / sizeof(int), stream);
  add_place<<<1, dim3(4, 3), 0, stream>>>((char*)rows, pitch);
  int corner[2][3] = {};
  CUDA_MEMCPY2D copy = {};
  copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
  copy.srcDevice = rows;
  copy.srcPitch = pitch;
  copy.srcXInBytes = 2 * sizeof(int);
  copy.srcY = 1;
  copy.dstMemoryType = CU_MEMORYTYPE_HOST;
  copy.dstHost = corner;
  copy.dstPitch = sizeof corner[0];
  copy.dstXInBytes = sizeof(int);
  copy.WidthInBytes = 2 * sizeof(int);
  copy.Height = 2;
  printf("%d:", int(cuMemcpy2D(&copy)));
  for (auto& row : corner) printf(" %d %d %d", row[0], row[1], row[2]);
}
