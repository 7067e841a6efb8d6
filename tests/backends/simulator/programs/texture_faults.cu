// Usage: texture_faults NAME. The kernel reads the first half of a buffer through a texture.
#include <cstdio>
#include <string>

__global__ void fetch(cudaTextureObject_t texture, float* out) {
  out[threadIdx.x] = tex1Dfetch<float>(texture, threadIdx.x);
}

int main(int, char** arguments) {
  std::string name = arguments[1];
  float *data, *out, host[64];
  cudaMalloc(&data, 2 * sizeof host);
  cudaMalloc(&out, sizeof host);
  cudaMemset(data, 0, sizeof host - (name == "unwritten" ? 4 : 0));
  cudaResourceDesc resource{cudaResourceTypeLinear};
  resource.res.linear = {data, cudaCreateChannelDesc<float>(), 2 * sizeof host};
  cudaTextureDesc sampling{};
  cudaTextureObject_t texture;
  cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
  cudaStream_t first, second;
  cudaStreamCreate(&first);
  cudaStreamCreate(&second);
  if (name == "freed") cudaFree(data);
  if (name == "destroyed") cudaDestroyTextureObject(texture);
  fetch<<<1, 64, 0, first>>>(texture, out);
  if (name != "freed") cudaMemsetAsync(data + (name == "refilled" ? 63 : 64), 1, 4, second);
  cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
  printf("%g\n", host[63]);
}
