#include "imaging.cuh"

__global__ void blur_kernel(const uchar3 *pixels, float *result, int width, int height) {
  int x = threadIdx.x, y = blockIdx.x;
  float total = 0;
  for (int row = max(y - 1, 0); row <= min(y + 1, height - 1); row++)
    for (int column = max(x - 1, 0); column <= min(x + 1, width - 1); column++)
      total += brightness(pixels[row * width + column]);
  result[y * width + x] = total / 9;
}

void blur(const uchar3 *pixels, float *result, int width, int height) {
  blur_kernel<<<height, width>>>(pixels, result, width, height);
}
