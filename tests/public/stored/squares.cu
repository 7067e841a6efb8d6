#include <cstdio>

__global__ void squares(int* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = i * i + SHIFT;
}

int main() {
  int host[40], *out;
  cudaMalloc(&out, sizeof host);
  squares<<<2, 32>>>(out, 40);
  cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
  printf("%d\n", host[39]);
  if (FILE* file = fopen("last.txt", "w")) fprintf(file, "%d\n", host[38]), fclose(file);
}
