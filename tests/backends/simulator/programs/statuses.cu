// What calls at the edge of the API return. statuses.expected was recorded on an NVIDIA H200 with
// nvcc 13.0.
#include <cublas_v2.h>
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>

void show(const char* name, int status) {
  printf("%s: %d\n", name, status);
  cudaGetLastError();
}

__device__ int symbol[4];
__global__ void nothing() {}
void no_work(void*) {}
void no_callback(cudaStream_t, cudaError_t, void*) {}

int *device, *pinned, *managed, host[64], other[64];
cudaStream_t blocking, free_running;

void memory() {
  void* result;
  show("managed, no bytes", cudaMallocManaged(&result, 0));
  show("managed, bad flags", cudaMallocManaged(&result, 4, 0));
  show("pinned, bad flags", cudaHostAlloc(&result, 4, 64));
  cudaMallocHost(&result, 4);
  show("free of pinned", cudaFree(result));
  cudaMalloc(&result, 4);
  show("host free of device", cudaFreeHost(result));
  cudaMallocManaged(&result, 4);
  show("host free of managed", cudaFreeHost(result));
  show("free inside", cudaFree(device + 1));
  show("ordered free of null", cudaFreeAsync(nullptr, blocking));
  cudaMalloc(&result, 4);
  show("ordered free of plain", cudaFreeAsync(result, blocking));
  cudaMallocAsync(&result, 4, blocking);
  show("plain free of ordered", cudaFree(result));
  show("register pinned", cudaHostRegister(pinned, 4, 0));
  show("register, bad flags", cudaHostRegister(other, 4, 64));
  show("register", cudaHostRegister(other, sizeof other, 0));
  show("register again", cudaHostRegister(other, sizeof other, 0));
  show("unregister", cudaHostUnregister(other));
  show("unregister again", cudaHostUnregister(other));
  show("mapping, bad flags", cudaHostGetDevicePointer(&result, pinned, 1));
  show("mapping of pageable", cudaHostGetDevicePointer(&result, host, 0));
  cudaPointerAttributes attributes;
  show("attributes of pageable", cudaPointerGetAttributes(&attributes, host));
  show("their device", attributes.device);
  show("attributes of null", cudaPointerGetAttributes(&attributes, nullptr));
  show("attach to null stream", cudaStreamAttachMemAsync(nullptr, managed, 0, cudaMemAttachSingle));
  show("attach a part", cudaStreamAttachMemAsync(blocking, managed, 4, cudaMemAttachGlobal));
}

void copies() {
  const char* names[] = {"pageable", "pinned", "device", "managed"};
  int* sources[] = {host, pinned, device, managed};
  int* targets[] = {other, pinned + 32, device + 32, managed + 32};
  for (int from = 0; from < 4; from++)
    for (int to = 0; to < 4; to++) {
      printf("%s to %s:", names[from], names[to]);
      for (int kind = 0; kind < 6; kind++)
        printf(" %d", int(cudaMemcpy(targets[to], sources[from], 4, cudaMemcpyKind(kind))));
      printf("\n");
    }
  for (int kind = 0; kind < 5; kind++)
    printf("symbol, kind %d: %d %d\n", kind,
           int(cudaMemcpyToSymbol(symbol, pinned, 4, 0, cudaMemcpyKind(kind))),
           int(cudaMemcpyFromSymbol(pinned, symbol, 4, 0, cudaMemcpyKind(kind))));
  show("past a symbol", cudaMemcpyToSymbol(symbol, host, 8, 12));
  show("copy to null", cudaMemcpy(nullptr, host, 4, cudaMemcpyHostToDevice));
  show("empty copy to null", cudaMemcpy(nullptr, host, 0, cudaMemcpyHostToDevice));
  show("narrow pitch", cudaMemcpy2D(device, 4, host, 8, 8, 2, cudaMemcpyHostToDevice));
  show("narrow pitch, one row", cudaMemcpy2D(device, 4, host, 8, 8, 1, cudaMemcpyHostToDevice));
  show("fill of pageable", cudaMemset(host, 0, 4));
  show("fill of pinned", cudaMemset(pinned, 0, 4));
  show("fill, narrow pitch", cudaMemset2D(device, 4, 0, 8, 2));
}

void streams() {
  cudaStream_t stream;
  cudaEvent_t event, unrecorded;
  unsigned flags;
  float milliseconds;
  show("stream, bad flags", cudaStreamCreateWithFlags(&stream, 8));
  show("destroy the null stream", cudaStreamDestroy(nullptr));
  show("destroy the thread's stream", cudaStreamDestroy(cudaStreamPerThread));
  show("flags of the null stream", cudaStreamGetFlags(nullptr, &flags));
  show("event, bad flags", cudaEventCreateWithFlags(&event, 64));
  show("shared event with timing", cudaEventCreateWithFlags(&event, cudaEventInterprocess));
  show("destroy a null event", cudaEventDestroy(nullptr));
  cudaEventCreate(&event);
  cudaEventCreate(&unrecorded);
  cudaEventRecord(event, blocking);
  cudaEventSynchronize(event);
  show("query unrecorded", cudaEventQuery(unrecorded));
  show("wait for unrecorded", cudaStreamWaitEvent(blocking, unrecorded, 0));
  show("time of unrecorded", cudaEventElapsedTime(&milliseconds, event, unrecorded));
  show("wait, bad flags", cudaStreamWaitEvent(blocking, event, 8));
  show("callback, bad flags", cudaStreamAddCallback(blocking, no_callback, nullptr, 1));
  show("device flags", cudaSetDeviceFlags(0x1000));
  size_t limit;
  show("printf limit", cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 2 << 20));
  show("read it", cudaDeviceGetLimit(&limit, cudaLimitPrintfFifoSize));
  show("its value", int(limit));
}

// Prints what the call returns while `stream` captures, and what the capture's end then returns.
template <typename Call>
void captured(const char* name, cudaStream_t stream, cudaStreamCaptureMode mode, Call call) {
  cudaGraph_t graph;
  cudaStreamBeginCapture(stream, mode);
  nothing<<<1, 1, 0, stream>>>();
  int status = call(stream), next = cudaMemsetAsync(device, 0, 4, stream);
  printf("capture, %s: %d %d %d\n", name, status, next, int(cudaStreamEndCapture(stream, &graph)));
  cudaGetLastError();
}

void captures() {
  cudaGraph_t graph;
  cudaEvent_t event, earlier;
  cudaEventCreate(&event);
  cudaEventCreate(&earlier);
  cudaEventRecord(earlier, free_running);
  void* result;
  show("capture the null stream", cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeGlobal));
  show("end no capture", cudaStreamEndCapture(blocking, &graph));
#define CASE(name, stream, mode, ...) \
  captured(name, stream, cudaStreamCaptureMode##mode, [&](cudaStream_t s) { return __VA_ARGS__; })
  CASE("allocate", blocking, Global, cudaMalloc(&result, 4));
  CASE("allocate, relaxed", blocking, Relaxed, cudaMalloc(&result, 4));
  CASE("free", blocking, ThreadLocal, cudaFree(result));
  CASE("pin", blocking, Global, cudaMallocHost(&result, 4));
  CASE("wait for it", blocking, Relaxed, cudaStreamSynchronize(s));
  CASE("query it", blocking, Relaxed, cudaStreamQuery(s));
  CASE("wait for another", blocking, Global, cudaStreamSynchronize(free_running));
  CASE("wait for another, relaxed", blocking, Relaxed, cudaStreamSynchronize(free_running));
  CASE("wait for the device", free_running, Relaxed, cudaDeviceSynchronize());
  CASE("copy", blocking, Global, cudaMemcpy(host, device, 4, cudaMemcpyDeviceToHost));
  CASE("copy, non-blocking", free_running, Global,
       cudaMemcpy(host, device, 4, cudaMemcpyDeviceToHost));
  CASE("fill, non-blocking", free_running, Relaxed, cudaMemset(device, 0, 4));
  CASE("null stream", blocking, Relaxed, cudaMemsetAsync(device, 0, 4, nullptr));
  CASE("null stream, non-blocking", free_running, Global, cudaMemsetAsync(device, 0, 4, nullptr));
  CASE("pageable copy", blocking, Global,
       cudaMemcpyAsync(host, device, 4, cudaMemcpyDeviceToHost, s));
  CASE("callback", blocking, Global, cudaStreamAddCallback(s, no_callback, nullptr, 0));
  CASE("host function", blocking, Global, cudaLaunchHostFunc(s, no_work, nullptr));
  CASE("begin again", blocking, Global, cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal));
  CASE("wait for its event", blocking, Relaxed, cudaEventRecord(event, s),
       cudaEventSynchronize(event));
  CASE("query its event", blocking, Relaxed, cudaEventRecord(event, s), cudaEventQuery(event));
  CASE("query an earlier event", blocking, Global, cudaEventQuery(earlier));
  CASE("earlier event", blocking, Global, cudaStreamWaitEvent(s, earlier, 0));
  CASE("empty fork", blocking, Global, cudaEventRecord(event, s),
       cudaStreamWaitEvent(free_running, event, 0));
  CASE("fork with no join", blocking, Global, cudaEventRecord(event, s),
       cudaStreamWaitEvent(free_running, event, 0),
       cudaMemsetAsync(device + 1, 0, 4, free_running));
  show("wait for an ended capture's event", cudaStreamWaitEvent(blocking, event, 0));
  show("query an ended capture's event", cudaEventQuery(event));
}

void blas() {
  cublasHandle_t handle;
  cublasCreate(&handle);
  const cublasMath_t modes[] = {CUBLAS_DEFAULT_MATH, CUBLAS_TENSOR_OP_MATH, CUBLAS_PEDANTIC_MATH,
                                CUBLAS_TF32_TENSOR_OP_MATH,
                                CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION};
  for (cublasMath_t mode : modes) show("math mode", cublasSetMathMode(handle, mode));
  cublasSetMathMode(handle, CUBLAS_DEFAULT_MATH);

  const cudaDataType types[] = {CUDA_R_8I,  CUDA_R_32I, CUDA_R_16F, CUDA_R_16BF,
                                CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F};
  const cublasComputeType_t computes[] = {
      CUBLAS_COMPUTE_16F,           CUBLAS_COMPUTE_16F_PEDANTIC, CUBLAS_COMPUTE_32F,
      CUBLAS_COMPUTE_32F_PEDANTIC,  CUBLAS_COMPUTE_32F_FAST_16F, CUBLAS_COMPUTE_32F_FAST_16BF,
      CUBLAS_COMPUTE_32F_FAST_TF32, CUBLAS_COMPUTE_64F,          CUBLAS_COMPUTE_64F_PEDANTIC,
      CUBLAS_COMPUTE_32I,           CUBLAS_COMPUTE_32I_PEDANTIC};
  char* data;
  cudaMalloc(&data, 1024);
  cudaMemset(data, 0, 1024);
  const double zero[2] = {};
  for (int in = 0; in < 8; in++)
    for (int out = 0; out < 8; out++) {
      printf("product, type %d to %d:", in, out);
      for (cublasComputeType_t compute : computes)
        printf(" %d", CUBLAS_STATUS_SUCCESS ==
                          cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, 4, 4, 4, zero, data,
                                       types[in], 4, data + 256, types[in], 4, zero, data + 512,
                                       types[out], 4, compute, CUBLAS_GEMM_DEFAULT));
      printf("\n");
    }
  float *x = reinterpret_cast<float*>(data), one = 1, sum = 5;
  auto fails = [](cublasStatus_t status) { return status != CUBLAS_STATUS_SUCCESS; };
  show("empty product, no stride", fails(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 0, 2, 2,
                                                     &one, x, 0, x, 2, &one, x + 8, 0)));
  show("no factor", fails(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, nullptr, x, 2, x,
                                      2, &one, x + 8, 2)));
  show("empty sum", fails(cublasSasum(handle, 0, nullptr, 1, &sum)));
  show("its value", int(sum));
  show("negative count", fails(cublasSaxpy(handle, -1, &one, x, 1, x + 8, 1)));
  show("no step", fails(cublasSgemv(handle, CUBLAS_OP_N, 2, 2, &one, x, 2, x, 0, &one, x + 8, 1)));
  cublasDestroy(handle);
}

int main() {
  cudaMalloc(&device, sizeof host);
  cudaMemset(device, 0, sizeof host);
  cudaMallocHost(&pinned, sizeof host);
  cudaMallocManaged(&managed, sizeof host);
  cudaStreamCreate(&blocking);
  cudaStreamCreateWithFlags(&free_running, cudaStreamNonBlocking);
  memory();
  copies();
  streams();
  captures();
  blas();
}
