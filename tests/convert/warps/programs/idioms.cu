// The idioms that native-waves widens.
#include <cstdio>

#define WARP 32

__device__ int warp_sum(int value) {
  for (int step = warpSize / 2; step > 0; step >>= 1) value += __shfl_xor_sync(~0u, value, step);
  return value;
}

__device__ int block_sum(int value) {
  __shared__ int partial[WARP];
  const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
  value = warp_sum(value);
  if (lane == 0) partial[warp] = value;
  __syncthreads();
  value = threadIdx.x < blockDim.x / WARP ? partial[lane] : 0;
  if (warp == 0) value = warp_sum(value);
  return value;
}

__global__ void sum_by_atomics(const int* in, int* out) {
  int value = in[blockIdx.x * blockDim.x + threadIdx.x];
  for (int step = 16; step > 0; step /= 2) value += __shfl_down_sync(0xffffffff, value, step);
  if ((threadIdx.x & 31) == 0) atomicAdd(out, value);
}

__global__ void sum_in_stages(const int* in, int* out) {
  const int total = block_sum(in[blockIdx.x * blockDim.x + threadIdx.x]);
  if (threadIdx.x == 0) out[blockIdx.x] = total;
}

__global__ void greatest(const int* in, int* out) {
  __shared__ int partial[32];
  const int lane = threadIdx.x & 31, warp = threadIdx.x >> 5;
  int value = -1 - in[threadIdx.x];
  for (int step = 16; step; step /= 2) value = max(value, __shfl_down_sync(~0u, value, step));
  if (lane == 0) partial[warp] = value;
  __syncthreads();
  if (warp == 0) {
    int best = lane < blockDim.x / 32 ? partial[lane] : -99999;
    for (int step = 16; step; step /= 2) best = max(best, __shfl_down_sync(~0u, best, step));
    if (lane == 0) *out = best;
  }
}

__global__ void count_odd(const int* in, int* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned votes = __ballot_sync(0xffffffff, in[i] % 2);
  if (i % warpSize == 0) atomicAdd(out, __popc(votes));
}

int main() {
  int host[384], *in, *out;
  for (int i = 0; i < 384; i++) host[i] = (i * 7919 + 13) % 1009;
  cudaMalloc(&in, sizeof host);
  cudaMalloc(&out, sizeof host);
  cudaMemcpy(in, host, sizeof host, cudaMemcpyHostToDevice);
  cudaMemset(out, 0, sizeof host);
  sum_by_atomics<<<4, 96>>>(in, out);
  sum_in_stages<<<2, 192>>>(in, out + 1);
  greatest<<<1, 256>>>(in, out + 3);
  count_odd<<<4, 96>>>(in, out + 4);
  cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
  printf("%d %d %d %d %d\n", host[0], host[1], host[2], host[3], host[4]);
}
