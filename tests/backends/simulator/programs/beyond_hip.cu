// What processes share, virtual memory, conditional nodes and cuBLASXt. The argument names a part.
#include <cublasXt.h>
#include <cuda.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#define CHECK(call) \
  if (int error = (call)) printf("line %d: error %d\n", __LINE__, error), exit(1)

__global__ void add(int* numbers, int value) { numbers[threadIdx.x] += value + threadIdx.x; }

void show(const char* name, const int* numbers, int count = 4) {
  std::vector<int> copy(count);
  CHECK(cudaMemcpy(copy.data(), numbers, count * sizeof(int), cudaMemcpyDeviceToHost));
  printf("%s:", name);
  for (int value : copy) printf(" %d", value);
  printf("\n"), fflush(stdout);
}

struct Handles {
  cudaIpcMemHandle_t memory;
  cudaIpcEventHandle_t event;
  cudaMemPoolPtrExportData pooled;
  int pool;
};

void guest(int value) {
  Handles given;
  CHECK(read(0, &given, sizeof given) != sizeof given);
  int *numbers, *pooled;
  cudaEvent_t done;
  cudaMemPool_t pool;
  cudaStream_t stream;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  CHECK(cudaIpcOpenMemHandle((void**)&numbers, given.memory, cudaIpcMemLazyEnablePeerAccess));
  CHECK(cudaIpcOpenEventHandle(&done, given.event));
  CHECK(cudaMemPoolImportFromShareableHandle(&pool, (void*)(size_t)given.pool,
                                             cudaMemHandleTypePosixFileDescriptor, 0));
  CHECK(cudaMemPoolImportPointer((void**)&pooled, pool, &given.pooled));
  CHECK(cudaStreamWaitEvent(stream, done, 0));
  add<<<1, 4, 0, stream>>>(numbers, value);
  add<<<1, 4, 0, stream>>>(pooled, 2 * value);
  CHECK(cudaEventRecord(done, stream));
  CHECK(cudaStreamSynchronize(stream));
  show("guest", numbers);
  CHECK(cudaIpcCloseMemHandle(numbers));
  CHECK(cudaFreeAsync(pooled, stream));
  CHECK(cudaStreamSynchronize(stream));
}

void processes(char* program) {
  // One guest is forked before the first call of the runtime, and one is started anew.
  int pipes[2], status;
  CHECK(pipe(pipes) || dup2(pipes[0], 0) < 0);
  Handles own;
  int *numbers, *pooled, *again;
  cudaEvent_t done;
  cudaMemPool_t pool;
  cudaMemPoolProps kind = {};
  kind.allocType = cudaMemAllocationTypePinned;
  kind.handleTypes = cudaMemHandleTypePosixFileDescriptor;
  kind.location.type = cudaMemLocationTypeDevice;
  if (!fork()) {
    CHECK(read(0, &own, sizeof own) != sizeof own);
    CHECK(cudaIpcOpenMemHandle((void**)&numbers, own.memory, cudaIpcMemLazyEnablePeerAccess));
    add<<<1, 4>>>(numbers, 10);
    show("forked", numbers);
    CHECK(cudaIpcCloseMemHandle(numbers));
    exit(0);
  }
  CHECK(cudaMalloc(&numbers, 16) || cudaMemset(numbers, 0, 16));
  add<<<1, 4>>>(numbers, 1);
  CHECK(cudaMemPoolCreate(&pool, &kind) || cudaMallocFromPoolAsync(&pooled, 16, pool, 0));
  CHECK(cudaMemset(pooled, 0, 16) || cudaDeviceSynchronize());
  CHECK(cudaEventCreateWithFlags(&done, cudaEventInterprocess | cudaEventDisableTiming));
  CHECK(cudaIpcGetMemHandle(&own.memory, numbers) || cudaIpcGetEventHandle(&own.event, done));
  CHECK(cudaMemPoolExportToShareableHandle(&own.pool, pool, kind.handleTypes, 0));
  CHECK(cudaMemPoolExportPointer(&own.pooled, pooled));
  CUdeviceptr start;
  size_t size;
  CHECK(cuMemGetAddressRange(&start, &size, (CUdeviceptr)(numbers + 1)));
  CHECK((int*)start != numbers || size != 16);
  own.pool = dup(own.pool);
  CHECK(write(pipes[1], &own, sizeof own) < 0 || wait(&status) < 0 || status);
  char part[] = "guest", *words[] = {program, part, nullptr};
  pid_t second;
  CHECK(write(pipes[1], &own, sizeof own) < 0);
  CHECK(posix_spawn(&second, program, nullptr, nullptr, words, environ) || wait(&status) < 0);
  CHECK(status || cudaEventSynchronize(done));
  show("owner", numbers), show("pooled", pooled);
  printf("own handle: %d\n",
         cudaIpcOpenMemHandle((void**)&again, own.memory, cudaIpcMemLazyEnablePeerAccess));
  cudaGetLastError();
}

void virtual_memory() {
  CUmemAllocationProp kind = {}, seen = {};
  kind.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  kind.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  kind.allocFlags.compressionType = CU_MEM_ALLOCATION_COMP_GENERIC;
  CUmemAccessDesc access = {kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  const size_t size = 2 << 20;
  CUdeviceptr range;
  CUmemGenericAllocationHandle first, second;
  CHECK(cudaFree(0) || cuMemAddressReserve(&range, 3 * size, 0, 0, 0));
  auto at = [&](size_t offset) { return (char*)range + offset; };
  auto map = [&](size_t offset, CUmemGenericAllocationHandle memory) {
    CHECK(cuMemMap((CUdeviceptr)at(offset), size, 0, memory, 0));
    CHECK(cuMemSetAccess((CUdeviceptr)at(offset), size, &access, 1));
  };
  CHECK(cuMemCreate(&first, size, &kind, 0) || cuMemCreate(&second, size, &kind, 0));
  CHECK(cuMemGetAllocationPropertiesFromHandle(&seen, first));
  printf("compression: %d\n", seen.allocFlags.compressionType);
  // The buffer grows, and a kernel works across the seam. A third piece is the first again.
  map(0, first), map(size, second), map(2 * size, first);
  CHECK(cuMemRelease(first) || cuMemRelease(second));
  int* seam = (int*)at(size) - 2;
  CHECK(cudaMemset(seam, 0, 8) || cudaMemset(seam + 2, 0, 8));
  add<<<1, 4>>>(seam, 5);
  show("seam", seam, 2), show("alias", (int*)at(3 * size) - 2, 2);
  CHECK(cuMemUnmap(range, size));
  show("rest", seam + 2, 2);
  CHECK(cuMemUnmap((CUdeviceptr)at(size), size) || cuMemUnmap((CUdeviceptr)at(2 * size), size));
  CHECK(cuMemAddressFree(range, 3 * size));
}

__global__ void append(int* log, int digit) { log[0] = 10 * log[0] + digit; }
__global__ void count_down(int* log, cudaGraphConditionalHandle again,
                           cudaGraphConditionalHandle odd) {
  cudaGraphSetConditional(odd, log[1] % 2);
  if (--log[1] == 0) cudaGraphSetConditional(again, 0);
}
__global__ void choose(int* log, cudaGraphConditionalHandle way) {
  cudaGraphSetConditional(way, log[2]++);
  log[1] = 3;
}

// choose; do { count_down; if (odd) 1 else 2 } while (again); switch (way) { 3, 4 }; 9
void conditions() {
  int* log;
  cudaGraph_t graph;
  cudaStream_t stream;
  cudaGraphConditionalHandle again, odd, way;
  CHECK(cudaMalloc(&log, 16) || cudaMemset(log, 0, 16) || cudaStreamCreate(&stream));
  CHECK(cudaGraphCreate(&graph, 0));
  CHECK(cudaGraphConditionalHandleCreate(&again, graph, 1, cudaGraphCondAssignDefault));
  CHECK(cudaGraphConditionalHandleCreate(&way, graph));
  auto capture = [&](cudaGraph_t into, cudaGraphNode_t* before, auto launch) {
    CHECK(cudaStreamBeginCaptureToGraph(stream, into, before, nullptr, before != nullptr,
                                        cudaStreamCaptureModeGlobal));
    launch();
    cudaStreamCaptureStatus status;
    const cudaGraphNode_t* last;
    size_t count;
    CHECK(cudaStreamGetCaptureInfo(stream, &status, nullptr, nullptr, &last, nullptr, &count));
    cudaGraphNode_t node = *last;
    CHECK(cudaStreamEndCapture(stream, &into));
    return node;
  };
  auto branch = [&](cudaGraph_t into, cudaGraphNode_t& last, cudaGraphConditionalHandle handle,
                    cudaGraphConditionalNodeType type, unsigned size) {
    cudaGraphNodeParams node = {cudaGraphNodeTypeConditional};
    node.conditional.handle = handle, node.conditional.type = type, node.conditional.size = size;
    cudaGraphNode_t before = last;
    CHECK(cudaGraphAddNode(&last, into, &before, nullptr, 1, &node));
    return node.conditional.phGraph_out;
  };
  auto digit = [&](cudaGraph_t into, cudaGraphNode_t* before, int value) {
    capture(into, before, [&] { append<<<1, 1, 0, stream>>>(log, value); });
  };
  cudaGraphNode_t last = capture(graph, nullptr, [&] { choose<<<1, 1, 0, stream>>>(log, way); });
  cudaGraph_t loop = branch(graph, last, again, cudaGraphCondTypeWhile, 1)[0];
  CHECK(cudaGraphConditionalHandleCreate(&odd, loop));
  cudaGraphNode_t inner =
      capture(loop, nullptr, [&] { count_down<<<1, 1, 0, stream>>>(log, again, odd); });
  cudaGraph_t* halves = branch(loop, inner, odd, cudaGraphCondTypeIf, 2);
  digit(halves[0], nullptr, 1), digit(halves[1], nullptr, 2);
  cudaGraph_t* cases = branch(graph, last, way, cudaGraphCondTypeSwitch, 2);
  digit(cases[0], nullptr, 3), digit(cases[1], nullptr, 4), digit(graph, &last, 9);
  cudaGraphExec_t executable;
  CHECK(cudaGraphInstantiate(&executable, graph, 0) || cudaGraphDestroy(graph));
  for (int i = 0; i < 3; i++) {
    CHECK(cudaGraphLaunch(executable, stream));
    show("conditions", log, 1);
    CHECK(cudaMemset(log, 0, 4));
  }
  CHECK(cudaGraphExecDestroy(executable));
}

void products() {
  cublasXtHandle_t xt;
  int device = 0;
  CHECK(cublasXtCreate(&xt) || cublasXtDeviceSelect(xt, 1, &device) || cublasXtSetBlockDim(xt, 64));
  std::vector<double> a(24), b(24), c(24, 1);
  for (int i = 0; i < 24; i++) a[i] = i % 5 + 1, b[i] = i % 7 - 2;
  auto print = [&](const char* name) {
    printf("%s:", name);
    for (int i = 0; i < 12; i++) printf(" %g", c[i] + 0.), c[i] = i % 3;
    printf("\n");
  };
  const double two = 2, one = 1;
  double* on_device;
  CHECK(cudaMalloc(&on_device, 192) || cudaMemcpy(on_device, b.data(), 192, cudaMemcpyHostToDevice));
  CHECK(cublasXtDgemm(xt, CUBLAS_OP_T, CUBLAS_OP_N, 3, 3, 5, &two, a.data(), 6, on_device, 5, &two,
                      c.data(), 4));
  print("gemm");
  CHECK(cublasXtDgemm(xt, CUBLAS_OP_N, CUBLAS_OP_T, 4, 3, 3, &one, a.data(), 5, b.data(), 4, &one,
                      c.data(), 4));
  print("gemm");
  CHECK(cublasXtDsyrk(xt, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_T, 3, 2, &one, a.data(), 4, &two,
                      c.data(), 4));
  print("syrk");
  CHECK(cublasXtDsymm(xt, CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_UPPER, 2, 3, &one, a.data(), 4,
                      b.data(), 3, &one, c.data(), 4));
  print("symm");
  CHECK(cublasXtDtrsm(xt, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, CUBLAS_DIAG_UNIT, 3,
                      2, &two, a.data(), 4, c.data(), 4));
  print("trsm");
  CHECK(cublasXtDestroy(xt));
}

int main(int count, char** words) {
  const std::string part = count > 1 ? words[1] : "";
  if (part == "guest") return guest(100), 0;
  if (part == "" || part == "processes") processes(words[0]);
  if (part == "" || part == "virtual") virtual_memory();
  if (part == "" || part == "conditions") conditions();
  if (part == "" || part == "products") products();
}
