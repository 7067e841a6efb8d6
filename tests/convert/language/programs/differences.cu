// One of each kind of difference between the languages, with results that show which code ran.
#include <cuda.h>

#include <cassert>
#include <cinttypes>
#include <cstdio>

#define JOIN(a, b) a##b
#define GPU(name) JOIN(cuda, name)
#define LIMIT(name, out) (printf(#name " "), cudaDeviceGetAttribute(out, cudaDevAttr##name, 0))
#define SHUFFLE(way, x) __shfl_##way##_sync(1, x, 0)
#define BOTH __host__ __device__
#define DEFINE_DIVISION(V, op) \
  BOTH inline V operator op(V a, V b) { return a.x > b.x ? a : b; }

typedef float4 Quaternion;
BOTH inline Quaternion operator*(const Quaternion& a, const Quaternion& b) {
  return make_float4(a.w * b.x, a.w * b.y, a.w * b.z, -a.w * b.w);
}
BOTH inline void operator*=(float4& a, float4 b) { a = a * b; }
BOTH inline float4 operator*(float4 v, float s) { return make_float4(v.x * s, v.y, v.z, v.w); }
BOTH inline float4 operator*(float s, const float4& v) { return v * (s + 1); }
BOTH inline auto operator+=(float4& v, float s) -> float4& { return v.w += s, v; }
BOTH inline void operator-=(int2& a, int2 b) {
  a.x -= b.x;
  a.y -= b.y;
}
BOTH inline void operator-=(int2& a, int b) {
  a.x -= b;
  a.y -= b;
}
BOTH inline int2 operator-(int2 a, int b) { return make_int2(a.x - b, a.y - b); }
BOTH inline int2 operator-(int b, int2 a) { return make_int2(b - a.x, b - a.y); }
DEFINE_DIVISION(int2, /)

__device__ float atomicMax(float* address, float value) { return *address = value + 100; }

struct Cell {
  int value = 7;
  BOTH int twice();
  template <int N>
  __device__ int times() {
    return N * value;
  }
};
int Cell::twice() { return 2 * value; }

struct Size {
  unsigned width, height;
};

template <class T>
__global__ void __launch_bounds__(2 * 32, 3) mixed(int* out, float* peak, int negative) {
  __shared__ T cells[2], spare;
  register int i = threadIdx.x;
  cells[i].value = spare.value = 5;
  out[0] = cells[i].twice() + cells[i].template times<3>() + sizeof cells;
  out[1] = min(negative, threadIdx.x + 9);
  switch (i) {
    case 0:
      int first = 11;
      out[2] = SHUFFLE(xor, first);
      break;
    case 1:
      break;
  }
#pragma unroll
  out[3] = 0;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700 && CUDA_VERSION >= 11000 && defined(__NVCC__)
  out[3] = __CUDACC_VER_MAJOR__ >= 12;
#endif
  atomicMax(peak, 1.0f);
  atomicMax(out + 3, 0);
}

template <class T>
struct Kind;
template <>
struct Kind<CUresult> {
  static constexpr char letter = 'd';
};
template <>
struct Kind<cudaError_t> {
  static constexpr char letter = 'r';
};
template <class T>
void check(T status) {
  printf("%c%d ", Kind<T>::letter, static_cast<int>(status));
}

void show(float4 v) { printf("%g %g %g %g\n", v.x, v.y, v.z, v.w); }

int main() {
  float4 a = {1, 2, 3, 4}, b = {5}, rows[2] = {1, 2, 3, 4, 5};
  show(a * b);
  show(a * 2);
  show(2.0 * a);
  a *= rows[0];
  a += 1;
  show(a);
  show(rows[1]);
  show(float4{9});
  int2 p = {7, 1}, q = {2, 8};
  p -= q;
  p -= 1.5;
  p = 0L - (0L - (p - -1L));
  printf("%d %d %d\n", p.x, p.y, (p / q).y);

  printf("%.12g %g %g %g %g ", rsqrt(3.0), rsqrtf(4), rcbrt(8.f), sinpi(3.0), cospif(1.25f));
  printf("%.12g %.12g %.12g %.12g\n", normcdf(-3.0), normcdfinv(1e-9), erfinv(-0.3), erfcinv(1.9));
  printf("%.9f\n", sqrt(2.f));

  int count = 3;
  Size size = {count, count + 1};
  dim3 grid{count - 2};
  size_t big = 1ull << 40;
  // clang-format off
  printf("%u %g %"PRIu64"\n", size.height, max(0.25f, 0.5), (uint64_t)min(big, big + 1));

  int host[4], *out, threads = 0;
  float peak, *device_peak;
  decltype(cuInit(0)) status = CUDA_SUCCESS;
  check(status);
  check(CUDA_SUCCESS);
  check(GPU(Malloc)(&out, sizeof host));
  check(GPU(Malloc)(&device_peak, sizeof peak));
  LIMIT(MaxThreadsPerBlock, &threads);
  memset(host, 0, sizeof host);
  mixed<Cell> << <grid, 1 >> > (out, device_peak, -1);
  GPU(Memcpy)(host, out, sizeof host, GPU(MemcpyDeviceToHost));
  GPU(Memcpy)(&peak, device_peak, sizeof peak, GPU(MemcpyDeviceToHost));
  assert(threads > 0);
  printf("%d\n%d %d %d %d %g\n", threads, host[0], host[1], host[2], host[3], peak);
}
