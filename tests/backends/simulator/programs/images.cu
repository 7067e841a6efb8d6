// Surfaces, and textures at the edges of each addressing mode.
#include <cuda_runtime.h>

#include <cstdio>

constexpr int kWidth = 5, kHeight = 3, kDepth = 2, kProbes = 4096;

template <class T>
cudaResourceDesc array_of(size_t width, size_t height, size_t depth) {
  cudaResourceDesc resource{};
  cudaChannelFormatDesc format = cudaCreateChannelDesc<T>();
  cudaMalloc3DArray(&resource.res.array.array, &format, make_cudaExtent(width, height, depth),
                    cudaArraySurfaceLoadStore);
  resource.resType = cudaResourceTypeArray;
  return resource;
}

cudaSurfaceObject_t surface_of(const cudaResourceDesc &resource) {
  cudaSurfaceObject_t surface;
  cudaCreateSurfaceObject(&surface, &resource);
  return surface;
}

__global__ void paint(cudaSurfaceObject_t row, cudaSurfaceObject_t colours,
                      cudaSurfaceObject_t heights, cudaSurfaceObject_t volume) {
  int x = threadIdx.x, y = threadIdx.y, z = threadIdx.z;
  surf1Dwrite(short(-7 * x), row, 2 * x, cudaBoundaryModeZero);
  surf2Dwrite(make_uchar4(x, y, 200 + x, 9), colours, 4 * x, y, cudaBoundaryModeZero);
  surf2Dwrite(float(x * x + 32 * y), heights, 4 * x, y, cudaBoundaryModeZero);
  surf3Dwrite(make_float2(x + 0.5f, 10 * y + z), volume, 8 * x, y, z, cudaBoundaryModeZero);
}

__global__ void look(cudaSurfaceObject_t row, cudaSurfaceObject_t colours,
                     cudaSurfaceObject_t volume) {
  for (int x = 3; x <= kWidth; x++) {
    short number;
    uchar4 colour;
    float2 point;
    surf1Dread(&number, row, 2 * x, cudaBoundaryModeZero);
    surf2Dread(&colour, colours, 4 * x, 2, cudaBoundaryModeZero);
    surf3Dread(&point, volume, 8 * x, 2, 1, cudaBoundaryModeZero);
    printf("%d: %d, %d %d %d %d, %g %g\n", x, number, colour.x, colour.y, colour.z, colour.w,
           point.x, point.y);
  }
}

// At coordinates whose weights are exact, inside the image and around it.
__global__ void probe(cudaTextureObject_t texture, float x_scale, float y_scale, unsigned *hash) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float x = (i % 64 - 24) / 4.0f + 0.125f, y = (i / 64 - 24) / 4.0f + 0.125f;
  atomicAdd(hash, unsigned(64 * tex2D<float>(texture, x * x_scale, y * y_scale)) * (2 * i + 1));
}

int main() {
  cudaResourceDesc heights = array_of<float>(kWidth, kHeight, 0);
  cudaSurfaceObject_t row = surface_of(array_of<short>(kWidth, 0, 0)),
                      colours = surface_of(array_of<uchar4>(kWidth, kHeight, 0)),
                      volume = surface_of(array_of<float2>(kWidth, kHeight, kDepth));
  paint<<<1, dim3(kWidth + 1, kHeight + 1, kDepth)>>>(row, colours, surface_of(heights), volume);
  look<<<1, 1>>>(row, colours, volume);
  float copied[kHeight][kWidth];
  cudaMemcpy2DFromArray(copied, sizeof copied[0], heights.res.array.array, 0, 0, sizeof copied[0],
                        kHeight, cudaMemcpyDeviceToHost);
  printf("copied %g %g\n", copied[1][0], copied[2][4]);

  unsigned *hash;
  cudaMallocManaged(&hash, sizeof *hash);
  for (int variant = 0; variant < 16; variant++) {
    cudaTextureDesc sampling{};
    sampling.addressMode[0] = sampling.addressMode[1] = cudaTextureAddressMode(variant % 4);
    sampling.filterMode = variant & 4 ? cudaFilterModeLinear : cudaFilterModePoint;
    sampling.normalizedCoords = variant >> 3;
    cudaTextureObject_t texture;
    cudaCreateTextureObject(&texture, &heights, &sampling, nullptr);
    *hash = 0;
    probe<<<kProbes / 256, 256>>>(texture, variant >> 3 ? 1.0f / kWidth : 1,
                                  variant >> 3 ? 1.0f / kHeight : 1, hash);
    cudaDeviceSynchronize();
    printf("sampling %d: %u\n", variant, *hash);
  }
  printf("%d\n", cudaDestroySurfaceObject(row));
}
