// Usage: devices NAME. Programs for several GPUs, of which some have a fault.
#include <cooperative_groups.h>
#include <cuda_fp16.h>
#include <nccl.h>

#include <cstdio>
#include <string>
#include <thread>
#include <vector>

constexpr int kSize = 8;
std::string name;

__device__ int launches = 100;
__constant__ int step;

__global__ void add(const int* from, int* to) {
  to[threadIdx.x] = from[threadIdx.x] + step;
  if (!threadIdx.x) launches++;
}

template <class T>
void show(const char* what, const T* data, int count) {
  std::vector<T> host(count);
  cudaMemcpy(host.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost);
  printf("%s:", what);
  for (T value : host) printf(" %g", double(float(value)));
  printf("\n");
}

void peers() {
  int* data[2];
  cudaStream_t streams[2];
  for (int device = 0; device < 2; device++) {
    const int own = device + 1;
    cudaSetDevice(device);
    cudaMalloc(&data[device], kSize * sizeof(int));
    cudaMemset(data[device], 0, kSize * sizeof(int));
    cudaMemcpyToSymbol(step, &own, sizeof own);
    cudaStreamCreate(&streams[device]);
    add<<<1, kSize>>>(data[device], data[device]);
  }
  if (name == "copy") cudaMemcpyPeer(data[1], 1, data[0], 0, kSize * sizeof(int));
  if (name == "copy") return show("copy", data[1], 1);
  cudaSetDevice(0);
  if (name != "unwaited") cudaDeviceSynchronize();
  cudaSetDevice(1);
  cudaDeviceSynchronize();
  if (name != "no-access") cudaDeviceEnablePeerAccess(0, 0);
  add<<<1, kSize>>>(data[0], data[1]);
  if (name != "peers") return show("peer", data[1], 1);

  cudaMemcpyPeer(data[0], 0, data[1], 1, kSize * sizeof(int));
  cudaSetDevice(0);
  show("copied", data[0], 2);
  add<<<1, kSize, 0, streams[1]>>>(data[0], data[0]);
  printf("foreign stream: %d\n", int(cudaGetLastError()));
  cudaDeviceReset();
  cudaSetDevice(1);
  cudaPointerAttributes place;
  cudaPointerGetAttributes(&place, data[1]);
  int count;
  cudaMemcpyFromSymbol(&count, launches, sizeof count);
  printf("device %d: %d launches, again %d\n", place.device, count,
         int(cudaDeviceEnablePeerAccess(0, 0)));
  cudaMemcpyAsync(data[1], data[1] + 1, sizeof(int), cudaMemcpyDefault, streams[1]);
  show("kept", data[1], 1);
}

void pools() {
  int *pooled, *own;
  cudaMallocAsync(&pooled, kSize * sizeof(int), nullptr);
  cudaMemsetAsync(pooled, 0, kSize * sizeof(int));
  cudaDeviceSynchronize();
  cudaSetDevice(1);
  cudaDeviceEnablePeerAccess(0, 0);  // It does not hold for pools.
  cudaMemPool_t pool;
  cudaDeviceGetDefaultMemPool(&pool, 0);
  const cudaMemAccessDesc access = {{cudaMemLocationTypeDevice, 1},
                                    cudaMemAccessFlagsProtReadWrite};
  if (name == "pool") cudaMemPoolSetAccess(pool, &access, 1);
  cudaMalloc(&own, kSize * sizeof(int));
  add<<<1, kSize>>>(pooled, own);
  show("pool", own, 1);
}

struct Rank {
  int number, *given, *taken;
  __half* halves;
  cudaStream_t stream;
  ncclComm_t all;

  // Rank r has 10 r, 10 r + 1 and so on.
  void prepare(int own) {
    cudaSetDevice(number = own);
    int values[kSize];
    for (int i = 0; i < kSize; i++) values[i] = 10 * own + i;
    const __half half = own + 0.5f;
    cudaMalloc(&given, sizeof values), cudaMalloc(&taken, sizeof values), cudaMalloc(&halves, 2);
    cudaMemcpy(given, values, sizeof values, cudaMemcpyHostToDevice);
    cudaMemcpy(halves, &half, 2, cudaMemcpyHostToDevice);
    cudaStreamCreateWithFlags(&stream, name == "early" ? cudaStreamNonBlocking : 0);
  }
};

void collectives() {
  Rank ranks[4];
  ncclComm_t made[4];
  ncclCommInitAll(made, 4, nullptr);
  for (int i = 0; i < 4; i++) ranks[i].prepare(i), ranks[i].all = made[i];
  auto each = [&](const char* what, int count, auto call) {
    if (name != "ungrouped") ncclGroupStart();
    for (Rank& rank : ranks) call(rank);
    if (name != "ungrouped") ncclGroupEnd();
    show(what, ranks[3].taken, count);
  };
  each("sum", 2, [](Rank& r) {
    const int count = name == "uneven" && r.number ? 1 : name == "overrun" ? kSize + 1 : 2;
    ncclAllReduce(r.given, r.taken, count, ncclInt, ncclSum, r.all, r.stream);
  });
  if (name != "collectives") return;
  each("least", 2,
       [](Rank& r) { ncclReduce(r.given, r.taken, 2, ncclInt, ncclMin, 3, r.all, r.stream); });
  each("scattered", 2,
       [](Rank& r) { ncclReduceScatter(r.given, r.taken, 2, ncclInt, ncclMax, r.all, r.stream); });
  each("gathered", 8, [](Rank& r) { ncclAllGather(r.given, r.taken, 2, ncclInt, r.all, nullptr); });
  each("broadcast", 2,
       [](Rank& r) { ncclBroadcast(r.given, r.taken, 2, ncclInt, 1, r.all, r.stream); });
  each("ring", 2, [](Rank& r) {
    ncclSend(r.given, 2, ncclInt, (r.number + 1) % 4, r.all, r.stream);
    ncclRecv(r.taken, 2, ncclInt, (r.number + 3) % 4, r.all, r.stream);
    ncclAllReduce(r.halves, r.halves, 1, ncclHalf, ncclAvg, r.all, r.stream);
  });
  show("average", ranks[3].halves, 1);
  printf("no such root: %d\n", int(ncclBcast(ranks[0].given, 1, ncclInt, 4, made[0], nullptr)));
  for (Rank& rank : ranks) ncclCommDestroy(rank.all);
}

void threads() {
  Rank ranks[3];
  ncclUniqueId id;
  ncclGetUniqueId(&id);
  std::vector<std::thread> all;
  for (int i = 0; i < 3; i++)
    all.emplace_back([&, i] {
      Rank& r = ranks[i];
      r.prepare(i);
      ncclCommInitRank(&r.all, 3, id, i);
      ncclAllReduce(r.given, r.taken, 2, ncclInt, ncclProd, r.all, r.stream);
      cudaStreamSynchronize(r.stream);
    });
  for (std::thread& one : all) one.join();
  show("product", ranks[2].taken, 2);
}

// While one thread waits for the other device, the rest of its grid waits for that thread.
__global__ void greet(volatile int* flags, int device, int* counts) {
  auto grid = cooperative_groups::this_grid();
  for (int round = 1; round <= 3; round++) {
    atomicAdd(counts, 1);
    grid.sync();
    if (!grid.thread_rank()) {
      flags[device] = round;
      while (flags[!device] < round) {
      }
      counts[round] = counts[0];
    }
    grid.sync();
  }
}

void grids() {
  int *flags, *counts[2];
  cudaHostAlloc(&flags, 2 * sizeof(int), cudaHostAllocPortable);
  flags[0] = flags[1] = 0;
  for (int device = 0; device < 2; device++) {
    cudaSetDevice(device);
    cudaMalloc(&counts[device], 4 * sizeof(int));
    cudaMemset(counts[device], 0, 4 * sizeof(int));
  }
  for (int device = 0; device < 2; device++) {
    cudaSetDevice(device);
    void* arguments[] = {&flags, &device, &counts[device]};
    cudaLaunchCooperativeKernel((void*)greet, 3, 64, arguments);
  }
  for (int device = 0; device < 2; device++) {
    cudaSetDevice(device);
    show("arrived", counts[device] + 1, 3);
  }
}

int main(int, char** arguments) {
  name = arguments[1];
  int count;
  cudaGetDeviceCount(&count);
  if (name == "count")
    printf("%d %d\n", count, int(cudaSetDevice(2)));
  else if (name == "peers" || name == "copy" || name == "no-access" || name == "unwaited")
    peers();
  else if (name == "pool" || name == "closed-pool")
    pools();
  else if (name == "threads")
    threads();
  else if (name == "grids")
    grids();
  else
    collectives();
}
