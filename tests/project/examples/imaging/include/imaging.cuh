#pragma once

extern __constant__ float channel_weights[3];
__device__ float brightness(uchar3 pixel);

// Writes the mean brightness of each pixel's 3x3 neighbourhood.
void blur(const uchar3 *pixels, float *result, int width, int height);
