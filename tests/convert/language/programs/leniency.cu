// What only nvcc accepts: qualifiers in the device pass alone, and no typename.
#include <cstdio>
#include <type_traits>
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ > 0
#define HOST_DEVICE __host__ __device__
#define DEVICE_ONLY __device__ __forceinline__
#else
#define HOST_DEVICE
#define DEVICE_ONLY inline
#endif
#ifdef __CUDA_ARCH__
#define FUNC(type) __host__ __device__ type
#else
#define FUNC(type) type
#endif
#ifndef __CUDA_ARCH__
#define CALLABLE
#else
#define CALLABLE __device__ __host__
#endif
struct Acc {
  int v;
  CALLABLE Acc(int v);
  CALLABLE int operator()(int x) const { return v + x; }
  CALLABLE Acc& operator+=(int x) {
    v += x;
    return *this;
  }
};
Acc::Acc(int v) : v(v) {}
template <class T>
HOST_DEVICE T cube(T x) {
  return x * x * x;
}
DEVICE_ONLY int sq(int x) { return x * x; }
FUNC(int) neg(int x) { return -x; }
struct Traits {
  typedef float value_type;
  struct Pair {
    int a = 2;
  };
  enum Mode { Fast = 3 };
  template <class U>
  struct Rebind {
    using type = U;
  };
  static constexpr int size = 4;
};
template <class T>
struct Holder {
  T v;
};
#define MAKE(T) T::Pair()
template <class T>
struct User {
  T::value_type scale;
  __device__ T::value_type get(T::value_type x) {
    return x * T::value_type(2) + static_cast<T::value_type>(1) + (T::value_type)T::size;
  }
};
template <class T>
__device__ int use() {
  T::Pair p;
  const T::value_type half = 0.5f;
  T::value_type values[2] = {1, 2}, *first = values;
  T::value_type& ref = values[1];
  Holder<T::value_type> h{3};
  typedef T::Pair P;
  using V = T::value_type;
  T::template Rebind<int>::type n = 5;
  for (T::value_type i = 0; i < 2; i++) n++;
  return p.a + half * 2 + *first + ref + h.v + P().a + V(1) + n + MAKE(T).a + T::Pair{}.a +
         sizeof(T::Pair) + T::Mode(3) + std::is_same<T::value_type, float>::value;
}
__global__ void k(int* out) {
  Acc a(1);
  a += 2;
  out[0] = a(cube(2)) + sq(3) + neg(4);
  out[1] = use<Traits>() + User<Traits>().get(1);
  short s = 7;
  char c = 3;
  size_t n = 9;
  unsigned u = 5;
  enum { E = 6 };
  out[2] = min(s, c) / 2 * 2 + max(c, 5) / 2 * 2 + min(s, u) / 2 * 2 + max(n, (size_t)u) / 2 * 2 +
           min(E, out[0]) / 4 * 4 + max(threadIdx.x, 3) / 2 * 2;
}
int main() {
  int* out;
  cudaMallocManaged(&out, 12);
  k<<<1, 1>>>(out);
  cudaDeviceSynchronize();
  printf("%d %d %d %d\n", out[0], out[1], out[2], cube(3) + sq(2) + Acc(1)(1));
}
