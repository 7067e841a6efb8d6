// Operator templates with values, constraints and forwarding references; classes around vectors.
#include <cuComplex.h>
#include <cstdio>
#include <type_traits>
namespace num {
__host__ __device__ inline cuComplex operator*(cuComplex a, cuComplex b) { return cuCmulf(a, b); }
template <class S>
__host__ __device__ cuComplex operator*(S s, cuComplex b) {
  return make_cuComplex(s * b.x, 0);
}
template <int N = 1, class C>
__host__ __device__ C& operator+=(C& a, C b) {
  a.x += N * b.y;
  return a;
}
}  // namespace num
template <class T,
          std::enable_if_t<std::is_same_v<T, float2> || std::is_same_v<T, double2>, int> = 0>
__host__ __device__ T operator-(T a, T b) {
  return {a.y - b.y, a.x - b.x};
}
template <class T>
__host__ __device__ auto operator/(T&& a, const float2& b) -> decltype(a.x) {
  return a.x / b.y;
}
struct M {
  float m[2];
  __host__ __device__ float2 operator*(float2 v) const { return {m[0] * v.y, m[1] * v.x}; }
};
struct W {
  float v;
  __host__ __device__ W(float v) : v(v) {}
  __host__ __device__ operator float() const { return v; }
};
__host__ __device__ float3 operator*(float3 a, float s) { return {a.z * s, a.y, a.x}; }
struct P {
  float x, y;
  __host__ __device__ P(const float2& f) : x(f.x), y(f.y) {}
};
__host__ __device__ bool operator==(P a, P b) { return a.x == b.x; }
__host__ __device__ P operator-(P a) { return make_float2(a.y, a.x); }
struct D : float2 {
  __host__ __device__ D(float a, float b) {
    x = a;
    y = b;
  }
};
__host__ __device__ D operator+(const D& a, const D& b) { return D(a.x + b.y, 0); }
__host__ __device__ D operator*(const D& a, float s) { return D(a.y * s, 0); }
__global__ void k(float* o) {
  using namespace num;
  float2 a = {1, 2}, b = {3, 5};
  o[0] = (2 * a).x + (2 * a).y + (a * b).x;
  a += b;
  o[1] = a.x + (a - b).x;
  o[2] = a / b + make_float2(4, 1) / b;
  M m{{2, 3}};
  o[3] = (m * a).x;
  o[4] = (make_float3(1, 2, 3) * W(2)).x;
  o[5] = (a == make_float2(a.x, 0)) + (-a).x;
  D d(1, 2);
  o[6] = (d + d).x + (d * 2).x;
}
int main() {
  float* o;
  cudaMallocManaged(&o, 28);
  k<<<1, 1>>>(o);
  cudaDeviceSynchronize();
  for (int i = 0; i < 7; i++) printf("%g\n", o[i]);
}
