#include <stdio.h>

#include "imaging.cuh"

int main(int argc, char **argv) {
  FILE *file = fopen(argc > 1 ? argv[1] : "data/tile.ppm", "r");
  int width, height;
  uchar3 pixels[64], *input;
  float softened[64], *output, weights[3] = {0.299f, 0.587f, 0.114f};
  if (!file || fscanf(file, "P3 %d %d 255", &width, &height) != 2 || width * height > 64) return 2;
  int count = width * height;
  for (int i = 0; i < count; i++)
    if (fscanf(file, "%hhu %hhu %hhu", &pixels[i].x, &pixels[i].y, &pixels[i].z) != 3) return 2;

  cudaMalloc(&input, sizeof pixels);
  cudaMalloc(&output, sizeof softened);
  cudaMemcpy(input, pixels, count * sizeof(uchar3), cudaMemcpyHostToDevice);
  cudaMemcpyToSymbol(channel_weights, weights, sizeof weights);
  blur(input, output, width, height);
  cudaMemcpy(softened, output, count * sizeof(float), cudaMemcpyDeviceToHost);
  for (int i = 0; i < count; i++) printf("%.1f\n", softened[i]);
}
