// Runs `cases` on 2,048 sets of operands and prints one hash for each recorded name.
// The first half pairs every edge value with every other; the second half is seeded noise.
// With a name as its argument, the program prints that case's values instead; `all` prints all.
#pragma once
#include <cuda_runtime.h>

#include <cstdint>
#include <cstdio>
#include <cstring>
#include <vector>

typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;

const int kThreads = 2048, kBlock = 128, kMaxCases = 512, kNameSize = 64;

struct Operands {
  u64 la, lb, lc;
  double dx, dy, dz;
  u32 a, b, c;
  u32 n, m;  // Mostly small: shift counts and bit positions.
  float x, y, z;
  u32 ha, hb, hc;  // Pairs of half.
  u32 ba, bb, bc;  // Pairs of bfloat16.
};

// All NaNs are recorded as one: their payloads differ between vendors.
struct Recorder {
  u64* values;
  char* names;
  int count;

  __device__ __attribute__((noinline)) void operator()(const char* name, u64 value) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x;
    values[count * kThreads + thread] = value;
    if (thread == 0)
      for (int i = 0; name[i]; i++) names[count * kNameSize + i] = name[i];
    count++;
  }
  __device__ __attribute__((noinline)) void f32(const char* name, float value) {
    (*this)(name, value != value ? 0x7fffffffu : __float_as_uint(value));
  }
  __device__ __attribute__((noinline)) void f64(const char* name, double value) {
    (*this)(name, value != value ? ~0ull >> 1 : (u64)__double_as_longlong(value));
  }
  __device__ __attribute__((noinline)) void pair(const char* name, u32 bits, u32 infinity) {
    if ((bits & 0x7fff) > infinity) bits = (bits & 0xffff0000u) | 0x7fff;
    if ((bits >> 16 & 0x7fff) > infinity) bits = (bits & 0xffff) | 0x7fff0000u;
    (*this)(name, bits);
  }
  __device__ void f16(const char* name, u32 bits) { pair(name, bits, 0x7c00); }
  __device__ void bf16(const char* name, u32 bits) { pair(name, bits, 0x7f80); }
  // For approximations, whose last bits differ between vendors.
  __device__ void close(const char* name, double value, double exact, double tolerance) {
    (*this)(name, fabs(value - exact) <= tolerance * (1 + fabs(exact)));
  }
};

__device__ void cases(const Operands in, Recorder& record);

__global__ void run_cases(const Operands* operands, u64* values, char* names) {
  Recorder record = {values, names, 0};
  cases(operands[blockIdx.x * blockDim.x + threadIdx.x], record);
}

static const u32 kWords[32] = {
    0,          1,          2,          0x7f,       0x80,       0xff,       0x100,      0x7fff,
    0x8000,     0xffff,     0x10000,    0x7fffff,   0x800000,   0xffffff,   0x1000001,  0x7fffffff,
    0x80000000, 0x80000001, 0xfffffffe, 0xffffffff, 0x7f7f7f7f, 0x80808080, 0x7fff7fff, 0x80008000,
    0x00ff00ff, 0xff00ff00, 0x807f01ff, 0x01010101, 0xffff8000, 0x7fffffbf, 0xffe0,     0x55555555};

// Zero, the ends of the subnormal and normal ranges, ties, limits of integers, infinity and NaN.
static const u32 kFloats[16] = {0,          1,          0x007fffff, 0x00800000, 0x33800000, 0x3f000000,
                                0x3f7fffff, 0x3f800000, 0x3f800001, 0x40200000, 0x477ff000, 0x4f000000,
                                0x5f000000, 0x7f7fffff, 0x7f800000, 0x7fc00000};
static const u64 kDoubles[16] = {
    0x0000000000000000, 0x0000000000000001, 0x000fffffffffffff, 0x0010000000000000,
    0x3ca0000000000000, 0x3fe0000000000000, 0x3fefffffffffffff, 0x3ff0000000000000,
    0x3ff0000000000001, 0x4004000000000000, 0x3ff0020000000001, 0x41e0000000000000,
    0x43e0000000000000, 0x7fefffffffffffff, 0x7ff0000000000000, 0x7ff8000000000000};
static const u16 kHalves[16] = {0,      1,      0x03ff, 0x0400, 0x1000, 0x3800, 0x3bff, 0x3c00,
                                0x3c01, 0x3e00, 0x4100, 0x5800, 0x7800, 0x7bff, 0x7c00, 0x7e00};
static const u16 kBfloats[16] = {0,      1,      0x007f, 0x0080, 0x3b80, 0x3f00, 0x3f7f, 0x3f80,
                                 0x3f81, 0x3fc0, 0x4020, 0x4f00, 0x5f00, 0x7f7f, 0x7f80, 0x7fc0};

static u64 noise() {
  static u64 state = 2024;
  u64 z = state += 0x9e3779b97f4a7c15ull;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ull;
  z = (z ^ z >> 27) * 0x94d049bb133111ebull;
  return z ^ z >> 31;
}

// Random bits of a float. Most lie near 1, so that sums interact; some are short, to make ties.
static u64 random_float(int width, int fraction) {
  u64 bits = noise() >> (64 - width), choice = noise();
  u64 ones = (1ull << (width - 1 - fraction)) - 1, spread = width > 16 ? 24 : 12;
  if (choice & 3) bits = (bits & ~(ones << fraction)) | (ones / 2 - spread / 2 + choice / 64 % spread) << fraction;
  if (choice & 4) bits &= ~0ull << (choice >> 32) % fraction;
  return bits;
}

// The `edge`-th edge value of each type, or noise if `edge` is negative.
static void fill(int edge, u32* word, u64* wide, float* single, double* real, u32* halves, u32* bfloats) {
  u64 sign = edge & 1;
  int shift = noise() % 2 ? noise() % 32 : 0;
  *word = edge < 0 ? u32(noise()) >> shift : kWords[edge];
  *wide = edge < 0 ? noise() >> 2 * shift : u64(kWords[edge]) << 32 | (edge & 1 ? ~0u : 0);
  u32 single_bits = edge < 0 ? random_float(32, 23) : kFloats[edge / 2] | sign << 31;
  u64 real_bits = edge < 0 ? random_float(64, 52) : kDoubles[edge / 2] | sign << 63;
  memcpy(single, &single_bits, sizeof single_bits);
  memcpy(real, &real_bits, sizeof real_bits);
  *halves = edge < 0 ? random_float(16, 10) : kHalves[edge / 2] | sign << 15;
  *halves |= random_float(16, 10) << 16;
  *bfloats = edge < 0 ? random_float(16, 7) : kBfloats[edge / 2] | sign << 15;
  *bfloats |= random_float(16, 7) << 16;
}

static Operands make_operands(int i) {
  Operands in;
  bool edges = i < 1024;
  fill(edges ? i % 32 : -1, &in.a, &in.la, &in.x, &in.dx, &in.ha, &in.ba);
  fill(edges ? i / 32 : -1, &in.b, &in.lb, &in.y, &in.dy, &in.hb, &in.bb);
  fill(edges ? int(noise() % 32) : -1, &in.c, &in.lc, &in.z, &in.dz, &in.hc, &in.bc);
  in.n = i % 16 ? noise() % (i % 3 ? 34 : 67) : noise();
  in.m = i % 17 ? noise() % (i % 5 ? 34 : 67) : noise();
  if (!edges && i % 8 == 0) in.z = -in.x * in.y, in.dz = -in.dx * in.dy;
  return in;
}

int main(int argc, char** argv) {
  std::vector<Operands> operands;
  for (int i = 0; i < kThreads; i++) operands.push_back(make_operands(i));
  Operands* device_operands;
  u64* device_values;
  char *device_names, names[kMaxCases][kNameSize];
  cudaMalloc(&device_operands, kThreads * sizeof(Operands));
  cudaMalloc(&device_values, kMaxCases * kThreads * sizeof(u64));
  cudaMalloc(&device_names, sizeof names);
  cudaMemset(device_names, 0, sizeof names);
  cudaMemcpy(device_operands, operands.data(), kThreads * sizeof(Operands), cudaMemcpyHostToDevice);
  run_cases<<<kThreads / kBlock, kBlock>>>(device_operands, device_values, device_names);
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;
  cudaMemcpy(names, device_names, sizeof names, cudaMemcpyDeviceToHost);
  for (int row = 0; row < kMaxCases && names[row][0]; row++) {
    u64 values[kThreads], hash = 0;
    cudaMemcpy(values, device_values + row * kThreads, sizeof values, cudaMemcpyDeviceToHost);
    for (u64 value : values) hash = (hash ^ hash >> 29 ^ value) * 0x9e3779b97f4a7c15ull + 1;
    if (argc < 2) printf("%08x %s\n", u32(hash >> 32), names[row]);
    else if (!strcmp(argv[1], names[row]) || !strcmp(argv[1], "all"))
      for (int i = 0; i < kThreads; i++) printf("%s[%d] %llx\n", names[row], i, values[i]);
  }
}
