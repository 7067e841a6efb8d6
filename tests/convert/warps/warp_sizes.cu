// warpSize through templates, lambdas, macros and base classes, beside members of the same name.
#include <algorithm>
#include <cstdio>
#include <memory>
struct Tile { int warpSize; };
struct Wide { long warpSize = 128; };
struct Fixed { static constexpr int warpSize = 96; };
struct Device : cudaDeviceProp { int lanes() const { return warpSize; } int own() const { return this->warpSize; } };
template <class P> int by_pointer(P p) { return p->warpSize; }
template <class P> struct Holder { P inner; int lanes() const { return std::max<long>(inner.warpSize, 1); } };
template <class P> void grow(P& p) { auto& size = p.warpSize; size *= 2; }
class Secret { int warpSize = 70; public: template <class T> int of(const T& other) const { return other.warpSize; } };
#define LANES(p) ((p).warpSize)
#define GET(p, field) ((p).field)
#define SIZE warpSize
#define LANE (threadIdx.x % warpSize)
template <class T> __device__ int of_plan(T plan) { return plan.warpSize + warpSize; }
template <int N> __global__ void k(int* out, Wide wide) {
  auto warp = [](auto thread) { return thread / warpSize; };
  if (threadIdx.x == 100) out[0] = LANE, out[1] = warp(threadIdx.x), out[2] = of_plan(wide);
}
int main() {
  Device device;
  cudaGetDeviceProperties(&device, 0);
  cudaDeviceProp plain = device;
  Tile tile{8};
  Wide wide;
  auto lanes = [](const auto& p) { return int(p.warpSize); };
  printf("%d %d %d %d\n", lanes(plain), lanes(device), lanes(wide), lanes(Fixed{}));
  printf("%d %d %d\n", by_pointer(&plain), by_pointer(&wide), by_pointer(std::make_shared<cudaDeviceProp>(plain)));
  printf("%d %d\n", Holder<cudaDeviceProp>{plain}.lanes(), Holder<Wide>{}.lanes());
  printf("%d %d %d %d\n", device.lanes(), device.own(), Secret().of(Secret()), Secret().of(plain));
  grow(tile);
  printf("%d %ld %d %d %d %d\n", LANES(plain), LANES(wide), GET(plain, warpSize), GET(tile, warpSize), plain.SIZE, tile.SIZE);
  int *out, host[3], size;
  auto ask = [&](auto attribute) { cudaDeviceGetAttribute(&size, attribute, 0); return size; };
  cudaMalloc(&out, sizeof host);
  k<1><<<1, 128>>>(out, wide);
  cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
  printf("%d %d %d %d\n", host[0], host[1], host[2], ask(cudaDevAttrWarpSize));
}
