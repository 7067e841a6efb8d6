#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>

extern "C" int linked(int value);

__global__ void count(int* counts) { counts[threadIdx.x] = threadIdx.x + 1; }
__global__ void untested(int* counts) { counts[0] = 0; }

int first_count(int threads) {
  int *counts, first = 0;
  cudaMalloc(&counts, 4 * sizeof(int));
  count<<<1, threads>>>(counts);
  cudaMemcpy(&first, counts, sizeof first, cudaMemcpyDeviceToHost);
  return first;
}

int main(int, char** argv) {
  auto is = [&](const char* name) { return !strcmp(argv[1], name); };
  if (is("libraries")) {
    int own = first_count(4), early = linked(2);
    auto* loaded = (int (*)(int))dlsym(dlopen(argv[2], RTLD_NOW), "loaded");
    int late = loaded(early);
    printf("%d %d %d %d\n", own, early, late, linked(late));
  }
  if (is("seeds")) linked(std::random_device()() % 100000 + time(nullptr) % 1000);
  if (is("fails") || is("must-fail")) return first_count(4);
  if (is("skips")) return 77;
  if (is("hangs")) pause();
  if (is("overruns")) first_count(5);
  if (is("writes")) fprintf(fopen("count.txt", "w"), "%d\n", first_count(4));
  if (is("reads")) {
    int stored = 0;
    FILE* file = fopen("count.txt", "r");
    if (!file || fscanf(file, "%d", &stored) != 1 || stored != first_count(4)) return 1;
    printf("%d\n", getenv("WANTED") ? atoi(getenv("WANTED")) : stored);
  }
}
