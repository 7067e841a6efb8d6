// The driver API's calls for devices, contexts, memory, streams and events, by those of the
// runtime. Modules are in libraries/rtc.
#include <cstdio>

#include "vendor.h"

#ifdef __HIP_PLATFORM_AMD__
#pragma clang diagnostic ignored "-Wdeprecated-declarations"
using Result = hipError_t;
using Context = hipCtx_t;
using DevicePointer = hipDeviceptr_t;
#define DRIVER(name) hip##name
#else
#include <cuda.h>
using Result = CUresult;
using Context = CUcontext;
using DevicePointer = CUdeviceptr;
#define DRIVER(name) cu##name
#endif

#define CALL(name, parameters, ...) \
  extern "C" Result name parameters { return Result(__VA_ARGS__); }

namespace {

// Each device has one context.
char contexts[kMostDevices];
thread_local int pushed[kMostDevices], pushes = 0;

Status context_of(int device, Context* result) {
  return api_call(
      [&] { return on_device(device, [&] { return give(result, contexts + device); }); });
}

Status make_current(Context context) {
  return context ? Status(GPU(SetDevice)(reinterpret_cast<char*>(context) - contexts)) : kSuccess;
}

Status create_context(Context* result, int device) {
  Status status = context_of(device, result);
  return status ? status : make_current(*result);
}

Status push(Context context) {
  pushed[pushes++ % kMostDevices] = current_device();
  return make_current(context);
}

Status pop(Context* result) {
  give(result, contexts + current_device());
  return pushes ? Status(GPU(SetDevice)(pushed[--pushes % kMostDevices])) : kSuccess;
}

void* address(DevicePointer pointer) { return reinterpret_cast<void*>(pointer); }

Status device_name(char* name, int size, int device) {
  BY_VENDOR(cudaDeviceProp, hipDeviceProp_t) all;
  if (Error error = GPU(GetDeviceProperties)(&all, device)) return Status(error);
  snprintf(name, size, "%s", all.name);
  return kSuccess;
}

Status compute_capability(int* major, int* minor) {
  give(major, properties().major);
  return give(minor, properties().minor);
}

Status fill_words(DevicePointer to, u32 value, u32 bytes, size_t count) {
  return api_call([&] { return Fill{address(to), {count * bytes}, value, bytes}.now(); });
}

Status address_range(DevicePointer* start, size_t* size, DevicePointer pointer) {
  const Allocation* allocation = find_allocation(address(pointer));
  if (!allocation) return Status(BY_VENDOR(CUDA_ERROR_NOT_FOUND, hipErrorNotFound));
  return give(start, allocation->start), give(size, allocation->size), kSuccess;
}

}  // namespace

CALL(DRIVER(Init), (unsigned flags), flags ? kInvalidValue : kSuccess)
CALL(DRIVER(DeviceGet), (int* result, int number),
     number < 0 || number >= device_count() ? kInvalidDevice : give(result, number))
CALL(DRIVER(DeviceGetName), (char* name, int size, int device), device_name(name, size, device))
CALL(DRIVER(DeviceTotalMem), (size_t* result, int), GPU(MemGetInfo)(nullptr, result))
CALL(DRIVER(DeviceComputeCapability), (int* major, int* minor, int),
     compute_capability(major, minor))
CALL(DRIVER(DevicePrimaryCtxRetain), (Context * result, int device), context_of(device, result))
CALL(DRIVER(DevicePrimaryCtxRelease), (int), kSuccess)
CALL(DRIVER(CtxCreate), (Context * result, unsigned, int device), create_context(result, device))
CALL(DRIVER(CtxDestroy), (Context), GPU(DeviceSynchronize)())
CALL(DRIVER(CtxGetCurrent), (Context * result), context_of(current_device(), result))
CALL(DRIVER(CtxSetCurrent), (Context context), make_current(context))
CALL(DRIVER(CtxPushCurrent), (Context context), push(context))
CALL(DRIVER(CtxPopCurrent), (Context * result), pop(result))
CALL(DRIVER(CtxGetDevice), (int* result), give(result, current_device()))
CALL(DRIVER(MemGetAddressRange), (DevicePointer * start, size_t* size, DevicePointer pointer),
     api_call([&] { return address_range(start, size, pointer); }))
CALL(DRIVER(MemsetD8), (DevicePointer to, unsigned char value, size_t count),
     fill_words(to, value, 1, count))
CALL(DRIVER(MemsetD16), (DevicePointer to, unsigned short value, size_t count),
     fill_words(to, value, 2, count))
CALL(DRIVER(MemsetD32), (DevicePointer to, BY_VENDOR(unsigned, int) value, size_t count),
     fill_words(to, value, 4, count))

#define COPY(name, To, From, kind)                                                        \
  CALL(DRIVER(Memcpy##name), (To to, From from, size_t size),                             \
       GPU(Memcpy)((void*)to, (const void*)from, size, GPU(Memcpy##kind)))                \
  CALL(DRIVER(Memcpy##name##Async), (To to, From from, size_t size, StreamHandle stream), \
       GPU(MemcpyAsync)((void*)to, (const void*)from, size, GPU(Memcpy##kind), stream))
COPY(HtoD, DevicePointer, const void*, HostToDevice)
COPY(DtoH, void*, DevicePointer, DeviceToHost)
COPY(DtoD, DevicePointer, DevicePointer, DeviceToDevice)

#ifndef __HIP_PLATFORM_AMD__
// HIP has one call where CUDA has these and the runtime's. Their handles and numbers agree.
CALL(cuDriverGetVersion, (int* result), cudaDriverGetVersion(result))
CALL(cuDeviceGetCount, (int* result), cudaGetDeviceCount(result))
CALL(cuDeviceGetAttribute, (int* result, CUdevice_attribute attribute, int device),
     attribute == CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED ? give(result, 1)
     : attribute == CU_DEVICE_ATTRIBUTE_GENERIC_COMPRESSION_SUPPORTED
         ? give(result, config().device.major >= 8)
         : Status(cudaDeviceGetAttribute(result, cudaDeviceAttr(attribute), device)))
CALL(cuCtxSynchronize, (), cudaDeviceSynchronize())
CALL(cuGetErrorString, (CUresult code, const char** result),
     give(result, cudaGetErrorString(Error(code))))
CALL(cuMemGetInfo, (size_t* free, size_t* total), cudaMemGetInfo(free, total))
CALL(cuMemAlloc, (DevicePointer * result, size_t size),
     size ? cudaMalloc(reinterpret_cast<void**>(result), size) : cudaErrorInvalidValue)
CALL(cuMemAllocManaged, (DevicePointer * result, size_t size, unsigned flags),
     cudaMallocManaged(reinterpret_cast<void**>(result), size, flags))
CALL(cuMemAllocHost, (void** result, size_t size), cudaMallocHost(result, size))
CALL(cuMemHostAlloc, (void** result, size_t size, unsigned flags),
     cudaHostAlloc(result, size, flags))
CALL(cuMemFree, (DevicePointer pointer), cudaFree(address(pointer)))
CALL(cuMemFreeHost, (void* pointer), cudaFreeHost(pointer))
CALL(cuStreamCreate, (CUstream * result, unsigned flags), cudaStreamCreateWithFlags(result, flags))
CALL(cuStreamDestroy, (CUstream stream), cudaStreamDestroy(stream))
CALL(cuStreamSynchronize, (CUstream stream), cudaStreamSynchronize(stream))
CALL(cuStreamQuery, (CUstream stream), cudaStreamQuery(stream))
CALL(cuEventQuery, (CUevent event), cudaEventQuery(event))
CALL(cuStreamWaitEvent, (CUstream stream, CUevent event, unsigned flags),
     cudaStreamWaitEvent(stream, event, flags))
CALL(cuEventCreate, (CUevent * result, unsigned flags), cudaEventCreateWithFlags(result, flags))
CALL(cuEventDestroy, (CUevent event), cudaEventDestroy(event))
CALL(cuEventRecord, (CUevent event, CUstream stream), cudaEventRecord(event, stream))
CALL(cuEventSynchronize, (CUevent event), cudaEventSynchronize(event))
CALL(cuEventElapsedTime, (float* result, CUevent start, CUevent stop),
     cudaEventElapsedTime(result, start, stop))
#else
CALL(hipCtxSynchronize, (),
     api_call([] { return refuse(kNotSupported, "ROCm has only hipDeviceSynchronize"); }))
CALL(hipDrvGetErrorString, (hipError_t code, const char** result),
     give(result, hipGetErrorString(code)))
#endif
