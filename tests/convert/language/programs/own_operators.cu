// Own operators and atomics that HIP's would beat, in templates, macros, lambdas and members.
#include <cuComplex.h>
#include <cstdio>
#include <iostream>
#include <numeric>
#include <sstream>
#include <vector>
#define HD __host__ __device__ inline
using C = cuDoubleComplex;
HD C operator*(C a, C b) { return cuCmul(a, b); }
HD C operator/(const C& a, const C& b) { return cuCdiv(a, b); }
HD C operator+(C a, double r) { return make_cuDoubleComplex(a.x + r, a.y); }
HD C operator-(double r, C a) { return make_cuDoubleComplex(r - a.x, -a.y); }
HD bool operator==(C a, double r) { return a.x == r && a.y == 0; }
template <class T>
HD T operator+(T a, T b) {
  a.x += b.x + 100;
  return a;
}
template <class T, class U>
HD T& operator/=(T& a, const U& b) {
  return a = a / b;
}
template <typename T>
HD T& operator*=(T& a, const T& b) {
  a = a * b;
  return a;
}
template <class T>
HD T operator-(const T& a) {
  T r = a;
  r.y = -r.y;
  return r;
}
template <class T>
HD bool operator!=(const T& a, const T& b) {
  return a.x != b.x;
}
template <class T>
HD T power(T z, int n) {
  T p = z;
  while (--n) p *= z;
  return p;
}
template <class T>
HD auto square(T z) {
  z *= z;
  return z;
}
template <class T>
HD T shifted(T z) {
  return z + 1;
}
#define MAD(a, b, c) ((a) * (b) + (c))
namespace geo {
template <class T>
struct Vec {
  T a, b, c;
  HD Vec(float3 v) : a(v.x), b(v.y), c(v.z) {}
  HD Vec(T a, T b, T c) : a(a), b(b), c(c) {}
  HD operator float3() const { return make_float3(a, b, c); }
  HD Vec operator+(const Vec& o) const { return {a + o.c, b + o.b, c + o.a}; }
  friend HD T operator*(const Vec& l, const Vec& r) { return l.a * r.a + l.b * r.b + l.c * r.c; }
  HD T with(float3 p) const { return p * *this; }
};
struct Colour : uchar4 {
  HD Colour(uchar4 v) : uchar4(v) {}
};
}  // namespace geo
HD int operator%(const uchar4& a, const uchar4& b) { return a.x * 10 + b.w; }
HD float3& operator+=(float3& a, const geo::Vec<double>& b) {
  a.x += b.c;
  return a;
}
std::ostream& operator<<(std::ostream& out, const int2& v) { return out << v.x << "," << v.y; }
template <class T>
__device__ T atomicMin(T* p, T v) {
  T old = *p;
  *p = v < old ? v - 100 : old;
  return old;
}
template <class T>
__device__ void atomicMax(T* p, T v) {
  *p = v + 1000;
}
template <class T>
__device__ void lower(T* p, T v) {
  atomicMin(p, v);
}
__global__ void k(C* z, float* f, int* i, double* d) {
  C w = make_cuDoubleComplex(1, 2);
  z[0] = power(w, 3);
  z[1] = MAD(w, w, 2);
  z[2] = 1 - w;
  z[3] = -(w + w);
  z[4] = w;
  z[4] /= make_cuDoubleComplex(0, 1);
  z[5] = square(w) + 1.5f;
  z[6] = shifted(w);
  auto twice = [](auto v) {
    v *= v;
    return v;
  };
  z[7] = twice(w);
  i[1] = power(2, 3) + shifted(1) + square(3) + twice(4) +
         (make_cuDoubleComplex(2, 0) == 2) * 1000 + (w != z[2]) * 10000 + (w != -w) * 100000;
  float3 p = make_float3(1, 2, 3);
  geo::Vec<float> v(4, 5, 7);
  f[1] = (v + p).a + p * v + v * p + v.with(p);
  p += make_float3(1, 1, 9);
  f[2] = p.x + p.z;
  geo::Colour c(make_uchar4(3, 0, 0, 4));
  i[2] = c % c + c % make_uchar4(1, 1, 1, 1);
  f[0] = 5, i[0] = 5, d[0] = 5;
  atomicMin(f, 2.f);
  lower(f, -200.f);
  lower(i, 3);
  lower(d, 1.0);
  atomicMax(d + 1, 2.0);
}
int main() {
  C* z;
  float* f;
  int* i;
  double* d;
  cudaMallocManaged(&z, 8 * sizeof *z);
  cudaMallocManaged(&f, 12);
  cudaMallocManaged(&i, 12);
  cudaMallocManaged(&d, 16);
  k<<<1, 1>>>(z, f, i, d);
  cudaDeviceSynchronize();
  for (int n = 0; n < 8; n++) printf("%g %g\n", z[n].x, z[n].y);
  printf("%g %g %g %d %d %d %g %g\n", f[0], f[1], f[2], i[0], i[1], i[2], d[0], d[1]);
  std::stringstream text;
  text << make_int2(1, 2);
  std::cout << text.str() << make_int2(3, 4) << "\n";
  std::vector<C> all{z[0], z[1]};
  C product = std::accumulate(all.begin(), all.end(), z[2], std::multiplies<C>());
  C sum = std::accumulate(all.begin(), all.end(), z[2]);
  printf("%g %g %g %g\n", product.x, product.y, sum.x, sum.y);
}
