// NVIDIA's warp matrix operations. Products are summed in order, in the accumulator's precision
// or single precision if that is more.
#include "../wmma.h"

#include "ptx.h"

namespace sim::ptx {

SIM_INLINE u32 element_bytes(Fragment fragment) { return element_bits(fragment.type) / 8; }

SIM_INLINE char* in_memory(Fragment f, char* matrix, u32 stride, u32 own) {
  u32 index = (lane_in_wave() * f.per_lane + own) % (f.rows * f.columns);
  u32 row = index / f.columns, column = index % f.columns;
  return matrix + (f.is_column_major ? u64(column) * stride + row : u64(row) * stride + column) *
                      element_bytes(f);
}

SIM_INLINE void meet_warp() {
  wait_for(~0u);
  sim_meet(Op::Sync);
}

SIM_OPERATION("wmma.load", void, Fragment f, char* own, char* matrix, u32 stride) {
  meet_warp();
  for (u32 i = 0; i < f.per_lane; i++)
    __builtin_memcpy(own + i * element_bytes(f), in_memory(f, matrix, stride, i), element_bytes(f));
  meet_warp();
}

SIM_OPERATION("wmma.store", void, Fragment f, char* own, char* matrix, u32 stride) {
  meet_warp();
  for (u32 i = 0; i < f.per_lane; i++)
    __builtin_memcpy(in_memory(f, matrix, stride, i), own + i * element_bytes(f), element_bytes(f));
  meet_warp();
}

SIM_INLINE double element(Type type, const char* values, u32 index) {
  u64 bits = 0;
  __builtin_memcpy(&bits, values + index * element_bits(type) / 8, element_bits(type) / 8);
  switch (type) {
    case k_f16:
      return float(bits_as<_Float16>(u16(bits)));
    case k_bf16:
      return bits_as<float>(u32(bits << 16));
    case k_tf32:
      return bits_as<float>(u32(bits & ~0x1fff));
    case k_f32:
      return bits_as<float>(u32(bits));
    case k_f64:
      return bits_as<double>(bits);
    default:
      return i64(integer(bits, type));
  }
}

// `inputs` has this lane's parts of A, B and C, one after the other.
SIM_OPERATION("wmma.multiply", void, Fragment a, Fragment b, Fragment c, Fragment d,
              const char* inputs, char* result) {
  wait_for(~0u);
  const u64* lanes = collect(u64(inputs));
  u32 b_offset = a.per_lane * element_bytes(a), c_offset = b_offset + b.per_lane * element_bytes(b);
  auto of_warp = [&](Fragment f, u32 offset, u32 index) __attribute__((always_inline)) {
    return element(f.type, reinterpret_cast<const char*>(lanes[index / f.per_lane]) + offset,
                   index % f.per_lane);
  };
  for (u32 i = 0; i < d.per_lane; i++) {
    u32 index = lane_in_wave() * d.per_lane + i, row = index / d.columns,
        column = index % d.columns;
    double sum = element(c.type, inputs + c_offset, i);
    for (u32 k = 0; k < a.columns; k++) {
      sum = __builtin_fma(of_warp(a, 0, row * a.columns + k),
                          of_warp(b, b_offset, k * b.columns + column), sum);
      if (d.type == k_f16 || d.type == k_f32) sum = float(sum);
    }
    u64 bits = d.type == k_f64   ? bits_as<u64>(sum)
               : d.type == k_f32 ? bits_as<u32>(float(sum))
               : d.type == k_f16 ? bits_as<u16>(_Float16(float(sum)))
                                 : u64(i64(sum));
    __builtin_memcpy(result + i * element_bytes(d), &bits, element_bytes(d));
  }
  meet_warp();  // No lane may change its inputs until all have read them.
}

}  // namespace sim::ptx
