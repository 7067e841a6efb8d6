// Linked into a program for a real GPU, with the linker's --wrap for each call below. It logs the
// launches and the copies to the host in the file $WORKBENCH_RECORDING; gpu/recording.py reads it.
// RUNTIME is cuda or hip. They agree on the signatures and numbers used here, so it needs no
// header.
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define PASTE(a, b, c) a##b##c
#define JOIN(a, b, c) PASTE(a, b, c)
#define PLAIN(name) JOIN(, RUNTIME, name)
#define REAL(name) JOIN(__real_, RUNTIME, name)
#define WRAP(name, ...)                   \
  extern "C" int REAL(name)(__VA_ARGS__); \
  extern "C" int JOIN(__wrap_, RUNTIME, name)(__VA_ARGS__)

struct Dim3 {
  unsigned x, y, z;
};
using Stream = void*;

extern "C" const char* PLAIN(GetErrorString)(int);
extern "C" int PLAIN(PointerGetAttributes)(void*, const void*);
extern "C" int PLAIN(StreamIsCapturing)(Stream, int*);
extern "C" int REAL(StreamSynchronize)(Stream);

namespace {

constexpr int kDeviceToHost = 2, kInferred = 4, kDeviceMemory = 2;
constexpr time_t kFixedTime = 1700000000;  // The same as on the simulator.
constexpr unsigned long kStillReadings = 100;

int recording() {
  static const char* const path = getenv("WORKBENCH_RECORDING");
  static const int file =
      path ? syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
  return file;
}

// The file shows that the program was loaded.
__attribute__((constructor)) void start() { recording(); }

bool keeps_data() { return getenv("WORKBENCH_RECORD_DATA") != nullptr; }

void put(const void* data, size_t size) {
  const char* next = static_cast<const char*>(data);
  for (ssize_t done; size && (done = write(recording(), next, size)) > 0; size -= done)
    next += done;
}

void log(char kind, int status, const void* data, size_t width, size_t rows = 1, size_t pitch = 0) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  const struct {
    int32_t kind, status;
    const void* address;
    uint64_t size;
  } header = {kind, status, data, width * rows};
  pthread_mutex_lock(&mutex);
  put(&header, sizeof header);
  for (size_t row = 0; row < rows; row++) put(static_cast<const char*>(data) + row * pitch, width);
  pthread_mutex_unlock(&mutex);
}

int checked(int status, char kind = 'E') {
  if (status == 0) return 0;
  const char* text = PLAIN(GetErrorString)(status);
  log(kind, status, text, strlen(text));
  return status;
}

int synchronized(int status) {
  if (checked(status) == 0) log('S', 0, nullptr, 0);
  return status;
}

int launched(int status, Dim3 grid, Dim3 block) {
  const Dim3 shape[] = {grid, block};
  if (checked(status, 'F') == 0) log('L', 0, shape, sizeof shape);
  return status;
}

bool is_on_device(const void* pointer) {
  int attributes[64] = {};  // The type of memory comes first.
  return PLAIN(PointerGetAttributes)(attributes, pointer) == 0 && attributes[0] == kDeviceMemory;
}

bool reaches_host(int kind, const void* to, const void* from = nullptr) {
  if (kind != kInferred) return kind == kDeviceToHost;
  return !is_on_device(to) && (!from || is_on_device(from));
}

// Waits for an asynchronous copy, unless it only goes into a graph.
bool has_arrived(Stream stream) {
  int capturing = 0;
  return keeps_data() && PLAIN(StreamIsCapturing)(stream, &capturing) == 0 && !capturing &&
         REAL(StreamSynchronize)(stream) == 0;
}

void copied(const void* to, size_t width, size_t rows = 1, size_t pitch = 0) {
  log('C', 0, to, keeps_data() ? width : 0, rows, pitch);
}

}  // namespace

WRAP(Memcpy, void* to, const void* from, size_t size, int kind) {
  const int status = checked(REAL(Memcpy)(to, from, size, kind));
  if (status == 0 && reaches_host(kind, to, from)) copied(to, size);
  return status;
}

WRAP(MemcpyAsync, void* to, const void* from, size_t size, int kind, Stream stream) {
  const int status = checked(REAL(MemcpyAsync)(to, from, size, kind, stream));
  if (status == 0 && reaches_host(kind, to, from) && has_arrived(stream)) copied(to, size);
  return status;
}

WRAP(Memcpy2D, void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
     size_t rows, int kind) {
  const int status = checked(REAL(Memcpy2D)(to, to_pitch, from, from_pitch, width, rows, kind));
  if (status == 0 && reaches_host(kind, to, from)) copied(to, width, rows, to_pitch);
  return status;
}

WRAP(Memcpy2DAsync, void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
     size_t rows, int kind, Stream stream) {
  const int status =
      checked(REAL(Memcpy2DAsync)(to, to_pitch, from, from_pitch, width, rows, kind, stream));
  if (status == 0 && reaches_host(kind, to, from) && has_arrived(stream))
    copied(to, width, rows, to_pitch);
  return status;
}

WRAP(MemcpyFromSymbol, void* to, const void* symbol, size_t size, size_t offset, int kind) {
  const int status = checked(REAL(MemcpyFromSymbol)(to, symbol, size, offset, kind));
  if (status == 0 && reaches_host(kind, to)) copied(to, size);
  return status;
}

WRAP(MemcpyFromSymbolAsync, void* to, const void* symbol, size_t size, size_t offset, int kind,
     Stream stream) {
  const int status = checked(REAL(MemcpyFromSymbolAsync)(to, symbol, size, offset, kind, stream));
  if (status == 0 && reaches_host(kind, to) && has_arrived(stream)) copied(to, size);
  return status;
}

WRAP(LaunchKernel, const void* kernel, Dim3 grid, Dim3 block, void** arguments, size_t shared,
     Stream stream) {
  return launched(REAL(LaunchKernel)(kernel, grid, block, arguments, shared, stream), grid, block);
}

WRAP(LaunchCooperativeKernel, const void* kernel, Dim3 grid, Dim3 block, void** arguments,
     size_t shared, Stream stream) {
  return launched(REAL(LaunchCooperativeKernel)(kernel, grid, block, arguments, shared, stream),
                  grid, block);
}

WRAP(GraphLaunch, void* graph, Stream stream) {
  return launched(REAL(GraphLaunch)(graph, stream), {}, {});
}

WRAP(DeviceSynchronize, void) { return synchronized(REAL(DeviceSynchronize)()); }

WRAP(StreamSynchronize, Stream stream) { return synchronized(REAL(StreamSynchronize)(stream)); }

WRAP(EventSynchronize, void* event) { return synchronized(REAL(EventSynchronize)(event)); }

// A wrong driver shows in the first call, which is usually one of these.
WRAP(GetDeviceCount, int* count) { return checked(REAL(GetDeviceCount)(count)); }

WRAP(SetDevice, int device) { return checked(REAL(SetDevice)(device)); }

WRAP(Malloc, void** pointer, size_t size) { return checked(REAL(Malloc)(pointer, size)); }

// nvcc 13 launches through this call, which other runtimes lack.
extern "C" __attribute__((weak)) int __real___cudaLaunchKernel(void*, Dim3, Dim3, void**, size_t,
                                                               Stream);
extern "C" int __wrap___cudaLaunchKernel(void* kernel, Dim3 grid, Dim3 block, void** arguments,
                                         size_t shared, Stream stream) {
  return launched(__real___cudaLaunchKernel(kernel, grid, block, arguments, shared, stream), grid,
                  block);
}

// A generator that is seeded with the time then gives the same numbers in every run. The time moves
// only for a program that keeps asking, which is waiting for it.
extern "C" time_t __real_time(time_t*);
extern "C" time_t __wrap_time(time_t* result) {
  if (!getenv("WORKBENCH_FIXED_TIME")) return __real_time(result);
  static const time_t first = __real_time(nullptr);
  static unsigned long readings = 0;
  const bool waits = __atomic_add_fetch(&readings, 1, __ATOMIC_RELAXED) > kStillReadings;
  const time_t now = kFixedTime + (waits ? __real_time(nullptr) - first : 0);
  if (result) *result = now;
  return now;
}
