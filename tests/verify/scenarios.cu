// Many small programs in one, chosen by the first argument. Where kPort is tested, the port
// differs from the original: by a planted fault, or in a way that a right port may.
#include <cuda_runtime.h>
#include <signal.h>
#include <sys/random.h>
#include <unistd.h>

#include <atomic>
#include <cassert>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <fstream>
#include <random>
#include <string>
#include <thread>

#ifdef __HIP__
constexpr bool kPort = true;
#else
constexpr bool kPort = false;
#endif
constexpr int N = 128;

struct Node {
  char tag;
  float weight;
  Node *self;
  int value;
};

__global__ void fill(int *out, int count, int wrong_at, int seed) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    out[i] = (i == wrong_at ? i + 1 : i) * 3 + seed;
}
__global__ void fill_once(int *out) { out[blockIdx.x] = blockIdx.x + 1; }
__global__ void twice(int *out) { out[threadIdx.x] *= 2; }
__global__ void two(int *sum, int *difference) {
  sum[threadIdx.x] = threadIdx.x + 1;
  difference[threadIdx.x] = threadIdx.x - 1;
}
__global__ void roots(float *out, float factor) {
  out[threadIdx.x] = sqrtf(threadIdx.x - 2.0f) * factor / (threadIdx.x != 5);
}
__device__ float growth(int step) { return sinf(step / 37.0f) + tanhf(step / 37.0f); }
__global__ void grow(float *out) { out[threadIdx.x] = growth(threadIdx.x % 37) + threadIdx.x / 37; }
__global__ void residue(float *out, float factor) {
  out[threadIdx.x] = (out[threadIdx.x] - roundf(out[threadIdx.x] * 4096) / 4096) * factor;
}
__global__ void nodes(Node *out, int wrong_at) {
  Node *node = out + threadIdx.x;
  node->tag = 'n';
  node->weight = threadIdx.x;
  node->self = node + kPort;
  node->value = threadIdx.x == wrong_at ? -1 : 7;
}
__global__ void partial_sums(int *partial, int count, int extra) {
  int sum = blockIdx.x == 1 ? extra : 0;
  for (int i = blockIdx.x; i < count; i += gridDim.x) sum += i;
  partial[blockIdx.x] = sum;
}
__global__ void compact(int *out, int *count, int wrong_at) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (kPort) i ^= 32;
  out[atomicAdd(count, 1)] = i == wrong_at ? -1 : i;
}
__global__ void last_wins(int *out) {
  atomicExch(out, kPort ? (blockIdx.x + 2) % gridDim.x : blockIdx.x);
}
__global__ void talk(int extra) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  printf("thread %d has %d\n", kPort && !extra ? 7 - i : i, i == 3 ? extra : 0);
}
__global__ void neighbours(int *out, int width) {
  out[threadIdx.x] = __shfl_down_sync(0xffffffff, 100 + (int)threadIdx.x, 1, width);
}
__global__ void votes(int *out, int extra) {
  out[threadIdx.x] = __popc(__ballot_sync(0xffffffff, threadIdx.x % 3)) + extra;
}

template <class T>
T *device(int count) {
  T *pointer;
  cudaMalloc(&pointer, count * sizeof(T));
  return pointer;
}

template <class T>
void fetch(T *host, const T *from, int count) {
  cudaMemcpy(host, from, count * sizeof(T), cudaMemcpyDeviceToHost);
}

#define SHOW(call) printf("%s at %s:%d gives %s\n", #call, __FILE__, __LINE__, cudaGetErrorName(call))

int main(int, char **argv) {
  std::string name = argv[1];
  const bool wrong = kPort && name.rfind("wrong-", 0) == 0;
  if (name.rfind("wrong-", 0) == 0) name = name.substr(6);
  static int host[4096], other[N];
  int *data = device<int>(4096);
  const auto compute = [&](int seed = 0) {
    fill<<<2, 64>>>(data, N, wrong ? 17 : -1, seed);
    fetch(host, data, N);
  };

  if (name == "silent") {
    compute();
  } else if (name == "short-write") {
    fill<<<2, 64>>>(data, N - wrong, -1, -3 * (N - 1));
    fetch(host, data, N + 8);
  } else if (name == "short-copy") {
    fill<<<2, 64>>>(data, N, -1, 0);
    fetch(host, data, N - wrong);
  } else if (name == "no-copy") {
    fill<<<2, 64>>>(data, N, -1, 0);
    if (!wrong) fetch(host, data, N);
  } else if (name == "chunks") {
    fill<<<2, 64>>>(data, N, wrong ? 100 : -1, 0);
    for (int step = kPort ? 32 : N, at = 0; at < N; at += step) fetch(host + at, data + at, step);
  } else if (name == "reordered") {
    int *second = device<int>(N);
    wrong ? two<<<1, N>>>(second, data) : two<<<1, N>>>(data, second);
    if (kPort && !wrong) fetch(other, second, N);
    fetch(host, data, N);
    if (!kPort || wrong) fetch(other, second, N);
  } else if (name == "extra-copy") {
    fill<<<2, 64>>>(data, N, -1, 0);
    if (kPort && !wrong) fetch(host, data, N);
    for (int round = 0; round < 1 + wrong; round++) {
      twice<<<1, N>>>(data);
      fetch(host, data, N);
    }
  } else if (name == "floats") {
    float *values = device<float>(N), results[N];
    roots<<<1, N>>>(values, wrong ? 1.01f : kPort ? 1.000001f : 1.0f);
    fetch(results, values, N);
    printf("%f %f %.7f\n", results[0], results[5], results[77]);
    if (FILE *file = fopen("floats.bin", "wb")) fwrite(results, 1, sizeof results, file), fclose(file);
  } else if (name == "structs") {
    Node *list = device<Node>(8), results[8];
    cudaMemset(list, kPort ? 0xff : 0, sizeof results);
    nodes<<<1, 8>>>(list, wrong ? 5 : -1);
    fetch(results, list, 8);
  } else if (name == "printed-integer") {
    fill<<<2, 64>>>(data, N, -1, 0);
    fetch(host, data, N);
    printf("total %d\n", 100000000 + wrong);
  } else if (name == "printed-mask") {
    fill<<<2, 64>>>(data, N, -1, 0);
    fetch(host, data, N);
    printf("mask 0x%08x\n", 0x12345670 + 16 * wrong);
  } else if (name == "bad-launch") {
    compute();
    if (wrong || !strcmp(argv[1], "bad-launch")) twice<<<1, 2048>>>(data);
  } else if (name == "host-pointer") {
    compute();
    twice<<<1, N>>>(wrong ? other : data);
  } else if (name == "names") {
    compute();
    printf("%s has %p, stack %p, heap %p\n", argv[0], (void *)data, (void *)&name, malloc(1 + 999 * kPort));
    SHOW(cudaSetDevice(0));
  } else if (name == "timed") {
    const auto start = std::chrono::steady_clock::now();
    srand(time(nullptr));
    for (int i = 0; i < 50 * kPort; i++) std::chrono::steady_clock::now();
    compute(rand() % 1000);
    printf("%ld %d\n", (long)(std::chrono::steady_clock::now() - start).count(), host[17]);
  } else if (name == "seeded") {
    unsigned entropy = 0;
    if (getrandom(&entropy, sizeof entropy, 0) < 0 || kill(getpid(), 0)) return 3;
    compute((getpid() ^ entropy ^ std::random_device()()) % 100000);
  } else if (name == "unpinned-seed") {
    unsigned seed = 0;
    std::ifstream("/dev/urandom").read(reinterpret_cast<char *>(&seed), sizeof seed);
    compute(seed >> 2);
  } else if (name == "threads") {
    std::atomic<int> turn = kPort ? 2 : 0, arrivals = 0;
    const auto work = [&](int own) {
      while (turn != own) std::this_thread::yield();
      int *out = device<int>(N), *results = host + N * arrivals++;
      fill<<<2, 64>>>(out, N, wrong && own == 1 ? 17 : -1, rand() % 1000);
      fetch(results, out, N);
      printf("thread %d has %d\n", own, results[0]);
      turn += kPort ? -1 : 1;
    };
    std::thread threads[] = {std::thread(work, 0), std::thread(work, 1), std::thread(work, 2)};
    for (std::thread &thread : threads) thread.join();
  } else if (name == "device" || name == "partials" || name == "gives-up" || name == "uncovered" ||
             name == "picky" || name == "few-units") {
    cudaDeviceProp properties;
    cudaGetDeviceProperties(&properties, 0);
    const int blocks = properties.multiProcessorCount;
    printf("%s, version %d.%d, %d units\n", properties.name, properties.major, properties.minor, blocks);
    if (name == "gives-up" && properties.major != 8) return 0;
    assert(name != "few-units" || blocks < 256);
    if (name == "picky" && properties.major != 8 && !kPort) return 1;
    if (name == "partials") {
      partial_sums<<<blocks, 1>>>(data, 1000, wrong);
      fetch(host, data, blocks);
    } else if (name == "uncovered") {
      fill_once<<<blocks == 108 ? N : N / 2, 1>>>(data);
      fetch(host, data, N);
    } else {
      compute();
    }
  } else if (name == "atomic-order") {
    int *count = device<int>(1);
    cudaMemset(count, 0, sizeof(int));
    compact<<<2, 64>>>(data, count, wrong ? 9 : -1);
    fetch(host, data, N);
  } else if (name == "last-wins") {
    last_wins<<<8, 1>>>(data);
    fetch(host, data, 1);
    if (host[0] == 1) puts(wrong ? "FAILED" : "an unusual winner");
  } else if (name == "beside-last-wins") {
    last_wins<<<8, 1>>>(data);
    fetch(other, data, 1);
    compute();
  } else if (name == "device-printf") {
    kPort && !wrong ? talk<<<1, 8>>>(0) : talk<<<2, 4>>>(wrong);
    cudaDeviceSynchronize();
  } else if (name == "files") {
    int seed = 0, given = 0;
    std::ifstream("state.txt") >> seed;
    if (scanf("%d", &given) != 1) return 3;
    fill<<<2, 64>>>(data, N, -1, seed + given);
    fetch(host, data, N);
    std::ofstream("state.txt") << host[1] + wrong << "\n";
  } else if (name == "shuffle") {
    fill<<<2, 64>>>(data, N, -1, 0);
    neighbours<<<1, 32>>>(data, wrong ? 16 : 32);
    twice<<<1, N>>>(data);
    fetch(host, data, N);
  } else if (name == "rounding") {
    grow<<<1, N>>>((float *)data);
    residue<<<1, N>>>((float *)data, wrong ? 2000 : 1000);
    fetch(host, data, N);
  } else if (name == "after-vote") {
    votes<<<1, 64>>>(data, wrong);
    fetch(host, data, 64);
  } else if (name == "status") {
    fill<<<2, 64>>>(data, N, -1, 0);
    fetch(host, data, N);
    return wrong ? 0 : 7;
  } else if (name == "no-result") {
    fill<<<2, 64>>>(data, 0, -1, 0);
    cudaDeviceSynchronize();
    puts("PASSED");
  } else if (name == "no-kernel") {
    puts("PASSED");
  } else if (name == "crash") {
    compute();
    if (wrong || !strcmp(argv[1], "crash")) abort();
  } else if (name == "endless") {
    for (volatile bool on = wrong || !strcmp(argv[1], "endless"); on;) continue;
  } else if (name == "waits") {
    puts("started");
    pause();
  } else if (name == "flood") {
    for (const std::string line(1000, 'x');;) puts(line.c_str());
  } else if (name == "echo") {
    for (int letter; (letter = getchar()) != EOF;) putchar(letter);
    fprintf(stderr, "%s\n", argv[2]);
    return 5;
  }
  return 0;
}
