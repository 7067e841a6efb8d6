// Kernels that draw random numbers. With an argument, the port is wrong.
#include <curand_kernel.h>

#include <cstdio>

template <class State>
__global__ void draw(unsigned *bits, float *numbers, unsigned fault) {
  State state;
  curand_init(1234, threadIdx.x, 5, &state);
  bits[threadIdx.x] = curand(&state) + (threadIdx.x == 9 ? fault : 0);
  numbers[threadIdx.x] = curand_uniform(&state);
  numbers[threadIdx.x + 32] = curand_normal(&state);
}

template <class State>
void show(const char *name, unsigned fault) {
  unsigned *bits;
  float *numbers;
  cudaMallocManaged(&bits, 32 * sizeof *bits);
  cudaMallocManaged(&numbers, 64 * sizeof *numbers);
  draw<State><<<1, 32>>>(bits, numbers, fault);
  cudaDeviceSynchronize();
  printf("%s %u %u %.5f %.3f\n", name, bits[0], bits[31], numbers[31], numbers[63]);
}

int main(int count, char **) {
#ifndef __HIP__
  count = 1;
#endif
  show<curandState>("xorwow", count - 1);
  show<curandStatePhilox4_32_10_t>("philox", 0);
  show<curandStateMRG32k3a>("mrg32k3a", 0);
}
