// Usage: long_runs NAME. Kernels that the simulator must not take the slow way through.
#include <cooperative_groups.h>

#include <cstdio>
#include <string>

constexpr int kTaps = 33, kWidth = 64, kBlocks = 64, kThreads = 256, kRounds = 300;

__global__ void blur(cudaTextureObject_t image, float* out) {
  float sum = 0;
#define TAP(i) sum += tex2D<float>(image, threadIdx.x + (i) * 0.5f, 0.5f);
#define TAPS(i) TAP(i) TAP(i + 1) TAP(i + 2) TAP(i + 3) TAP(i + 4) TAP(i + 5) TAP(i + 6) TAP(i + 7)
  TAP(1) TAPS(2) TAPS(10) TAPS(18) TAPS(26)
  out[threadIdx.x] = sum / kTaps;
}

// Each round, every thread takes the count of its twin in the next block, and adds one.
__global__ void pass_on(int* from, int* to) {
  auto grid = cooperative_groups::this_grid();
  const int own = grid.thread_rank();
  for (int round = 0; round < kRounds; round++) {
    to[own] = from[(own + kThreads) % grid.size()] + 1;
    grid.sync();
    int* other = from;
    from = to, to = other;
  }
}

int main(int, char** arguments) {
  const std::string name = arguments[1];
  if (name == "together") {
    int *from, *to, last;
    cudaMalloc(&from, kBlocks * kThreads * sizeof(int));
    cudaMalloc(&to, kBlocks * kThreads * sizeof(int));
    cudaMemset(from, 0, kBlocks * kThreads * sizeof(int));
    void* given[] = {&from, &to};
    cudaLaunchCooperativeKernel((void*)pass_on, kBlocks, kThreads, given);
    cudaMemcpy(&last, from + 1000, sizeof last, cudaMemcpyDeviceToHost);
    return !printf("%d\n", last);
  }
  float ramp[kWidth], *pixels, *out;
  for (int i = 0; i < kWidth; i++) ramp[i] = i;
  cudaMalloc(&pixels, sizeof ramp);
  cudaMalloc(&out, sizeof ramp);
  cudaMemcpy(pixels, ramp, sizeof ramp, cudaMemcpyHostToDevice);
  cudaResourceDesc resource = {};
  resource.resType = cudaResourceTypePitch2D;
  resource.res.pitch2D = {pixels, cudaCreateChannelDesc<float>(), kWidth, 1, sizeof ramp};
  cudaTextureDesc sampling = {};
  sampling.filterMode = cudaFilterModeLinear;
  cudaTextureObject_t image;
  cudaCreateTextureObject(&image, &resource, &sampling, nullptr);
  if (name == "freed") cudaFree(pixels);
  blur<<<1, 32>>>(image, out);
  cudaMemcpy(ramp, out, 32 * sizeof(float), cudaMemcpyDeviceToHost);
  printf("%g %g\n", ramp[0], ramp[31]);
}
