#include "imaging.cuh"

__constant__ float channel_weights[3];

__device__ float brightness(uchar3 pixel) {
  return channel_weights[0] * pixel.x + channel_weights[1] * pixel.y + channel_weights[2] * pixel.z;
}
