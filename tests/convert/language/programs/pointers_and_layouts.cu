// Device pointers as numbers, and the vectors that HIP aligns otherwise.
#include <cuda.h>
#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <iostream>
#include <map>
#include <vector>
#define CHECK(call)                                  \
  do {                                               \
    CUresult r = (call);                             \
    if (r != CUDA_SUCCESS) printf("%s\n", "failed"); \
  } while (0)
#define AT(base, i) ((base) + (i) * sizeof(int))
#define UPLOAD(to, from) CHECK(cuMemcpyHtoD(to, from, sizeof(from)))
#define RELEASE(p) (cuMemFree(p), p = 0)
typedef CUdeviceptr Address;
template <class T>
T aligned(T x, size_t a) {
  return (x + a - 1) / a * a;
}
template <class T>
struct Span {
  Address at;
  size_t n;
  T* data() const { return reinterpret_cast<T*>(at); }
  T get(size_t i) const {
    T v;
    CHECK(cuMemcpyDtoH(&v, at + i * sizeof(T), sizeof v));
    return v;
  }
  operator CUdeviceptr() const { return at; }
};
struct Body {
  char tag;
  double4 place;
  ulonglong4 bits;
  longlong4 more[2];
  ulong4 last;
  char end;
};
template <class T>
struct Tagged {
  short tag;
  T value;
};
using Wide = long4;
__host__ __device__ inline double4 operator+(double4 a, double4 b) {
  return make_double4(a.x + b.w, a.y, a.z, a.w);
}
__global__ void bump(CUdeviceptr at, Body b, Tagged<double4>* t) {
  ((int*)at)[threadIdx.x] += 1;
  __shared__ double4 tile[2];
  tile[threadIdx.x % 2] = b.place;
  __syncthreads();
  if (!threadIdx.x) t->value = tile[0] + double4{1, 2, 3, 4};
}
int main() {
  cudaFree(0);
  std::vector<CUdeviceptr> blocks(2);
  for (auto& b : blocks) CHECK(cuMemAlloc(&b, 1024));
  std::map<CUdeviceptr, int> sizes{{blocks[0], 1}, {blocks[1], 2}};
  int host[4] = {1, 2, 3, 4};
  Span<int> s{aligned(blocks[0] + 1, 128), 4};
  UPLOAD(s.at, host);
  CHECK(cuMemcpyDtoD(AT(blocks[1], 1), s, 8));
  CHECK(cuMemsetD32(sizes.size() > 1 ? s.at + 8 : 0, 9, 1));
  Tagged<double4>* t;
  cudaMallocManaged(&t, sizeof *t);
  Body body{};
  body.place = {5, 6};
  bump<<<1, 4>>>(s.at, body, t);
  cudaDeviceSynchronize();
  CUdeviceptr base = blocks[0];
  CUdeviceptr p = (CUdeviceptr)s.data();
  p++;
  --p;
  p ^= 0;
  std::cout << s.get(0) << s.get(2) << Span<int>{blocks[1], 1}.get(2) << " " << p - base << " "
            << (p & 127) << " " << std::max(p, base) - base << "\n";
  printf("%zu %zu %zu %zu %zu %g\n", sizeof(Body), offsetof(Body, last), sizeof(Tagged<double4>),
         alignof(Tagged<Wide>), sizeof(Tagged<double2>), t->value.x);
  std::for_each(blocks.begin(), blocks.end(), [](auto& b) { RELEASE(b); });
}
