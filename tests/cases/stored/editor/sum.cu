__global__ void sum(int* out) {
  int value = threadIdx.x;
  value += __shfl_down_sync(0xffffffff, value, 1);
  *out = value;
}

int main() {
  int* out;
  cudaMalloc(&out, 4);
  sum<<<1, 32>>>(out);
  cudaFree(out);
  cudaMalloc(&out, 4);
  cudaFree(out);
  return 0;
}
