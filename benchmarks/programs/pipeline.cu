// Usage: pipeline NAME. Prints the processor seconds that the workload takes, and a checksum.
// As plain C++ it is the baseline for its own host code.
#include <sys/resource.h>

#include <cstdio>
#include <string>
#include <vector>

#ifdef __CUDACC__
constexpr int kChunk = 5000, kChunks = 4000, kStreams = 4;

__global__ void scale(float* data, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) data[i] *= 2;
}

// Chunks of one large pinned buffer, which share pages, go through streams while the host refills
// others. Each is copied up, scaled and copied back.
double chunks() {
  float *pinned, *device;
  cudaMallocHost(&pinned, sizeof(float) * kChunk * kChunks);
  cudaMalloc(&device, sizeof(float) * kChunk * kStreams);
  cudaStream_t streams[kStreams];
  for (cudaStream_t& stream : streams) cudaStreamCreate(&stream);
  for (int chunk = 0; chunk < kChunks; chunk++) {
    cudaStream_t stream = streams[chunk % kStreams];
    float *own = pinned + chunk * kChunk, *slot = device + chunk % kStreams * kChunk;
    cudaStreamSynchronize(stream);
    for (int i = 0; i < kChunk; i++) own[i] = (chunk + i) % 8;
    cudaMemcpyAsync(slot, own, sizeof(float) * kChunk, cudaMemcpyHostToDevice, stream);
    scale<<<(kChunk + 255) / 256, 256, 0, stream>>>(slot, kChunk);
    cudaMemcpyAsync(own, slot, sizeof(float) * kChunk, cudaMemcpyDeviceToHost, stream);
  }
  cudaDeviceSynchronize();
  double sum = 0;
  for (int i = 0; i < kChunk * kChunks; i++) sum += pinned[i];
  return sum;
}
#else
double chunks() { return 0; }
#endif

// A reference on the host, as test programs have it.
double host_loops() {
  constexpr int n = 700;
  std::vector<float> a(n * n, 1), b(n * n, 2), c(n * n);
  for (int row = 0; row < n; row++)
    for (int column = 0; column < n; column++) {
      float sum = 0;
      for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
      c[row * n + column] = sum;
    }
  return c[n + 1];
}

int main(int, char** arguments) {
  double checksum = std::string(arguments[1]) == "chunks" ? chunks() : host_loops();
  rusage used;
  getrusage(RUSAGE_SELF, &used);
  auto seconds = [](timeval time) { return time.tv_sec + time.tv_usec / 1e6; };
  printf("%f %f\n", seconds(used.ru_utime) + seconds(used.ru_stime), checksum);
}
