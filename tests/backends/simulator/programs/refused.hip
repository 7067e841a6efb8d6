// Calls that CUDA accepts, as a port by renaming has them.
#include <hip/hip_runtime.h>

#include <cstdio>

__device__ int symbol;

__global__ void sample(hipTextureObject_t linear, hipTextureObject_t bordered, float* out) {
  out[0] = tex1Dfetch<float>(linear, 99);
  out[1] = tex2D<float>(bordered, -5, -5);
}

int main() {
  float* data;
  (void)hipMallocManaged(&data, 1024);
  for (int i = 0; i < 256; i++) data[i] = i;
  hipChannelFormatDesc format = hipCreateChannelDesc<float>();
  hipResourceDesc resource{hipResourceTypePitch2D};
  hipTextureDesc sampling{{hipAddressModeBorder, hipAddressModeBorder}};
  sampling.borderColor[0] = 7;
  hipTextureObject_t linear, bordered, unused;
  auto create = [&](hipTextureObject_t* texture) {
    return int(hipCreateTextureObject(texture, &resource, &sampling, nullptr));
  };
  for (size_t pitch : {32, 256}) {
    resource.res.pitch2D = {data, format, 4, 2, pitch};
    printf("pitch %zu: %d\n", pitch, create(&bordered));
  }
  resource = {hipResourceTypeLinear};
  resource.res.linear = {data, format, 4 * sizeof(float)};
  create(&linear);
  sample<<<1, 1>>>(linear, bordered, data + 200);
  (void)hipDeviceSynchronize();
  printf("outside: %g %g\n", data[200], data[201]);
  sampling.maxAnisotropy = 1;
  printf("anisotropy: %d\n", create(&unused));
  sampling = {{}, hipFilterModeLinear};
  resource = {hipResourceTypeArray};
  (void)hipMalloc3DArray(&resource.res.array.array, &format, {4, 4, 4}, 0);
  printf("filtered volume: %d\n", create(&unused));

  printf("printf limit: %d\n", int(hipDeviceSetLimit(hipLimitPrintfFifoSize, 1 << 20)));
  printf("symbol: %d\n", int(hipMemcpyToSymbol(symbol, data, 4, 0, hipMemcpyDefault)));
  hipDeviceProp_t device;
  (void)hipGetDeviceProperties(&device, 0);
  int version;
  (void)hipRuntimeGetVersion(&version);
  printf("properties: %d %d %zu %d\n", device.arch.hasDoubles, device.maxTexture2D[0],
         device.texturePitchAlignment, version / 10000000);
}
