#include <stats/sum.h>
#include <stdio.h>

int main() {
  int values[300], total = 0, *on_device;
  for (int i = 0; i < 300; i++) values[i] = i;
  cudaMalloc((void **)&on_device, sizeof values + sizeof total);
  cudaMemcpy(on_device, values, sizeof values, cudaMemcpyHostToDevice);
  cudaMemset(on_device + 300, 0, sizeof total);
  if (add_up(on_device, 300, on_device + 300) != cudaSuccess) return 1;
  cudaMemcpy(&total, on_device + 300, sizeof total, cudaMemcpyDeviceToHost);
  printf("total %d\n", total);
}
