#include "lane_arrays.h"

#include <immintrin.h>

#include <cstring>

#include "block.h"

namespace sim {
namespace {

[[gnu::target_clones("avx512f", "avx2", "default")]] bool have_no_difference(const u32* values,
                                                                             u32 count) {
  using Sixteen [[gnu::vector_size(64), gnu::aligned(4)]] = u32;
  Sixteen differences = {};
  u64 at = 0;
  u32 rest = 0;
  for (; at + 16 <= count; at += 16)
    differences |= *reinterpret_cast<const Sixteen*>(values + at) ^ values[0];
#pragma clang loop vectorize(disable) unroll(disable)
  for (; at < count; at++) rest |= values[at] ^ values[0];
  return !(rest | __builtin_reduce_or(differences));
}

[[gnu::target_clones("avx512f", "avx2", "default")]] void fill(u32* values, u64 count, u32 value) {
  for (u64 at = 0; at < count; at++) values[at] = value;
}

[[gnu::target("avx512f")]] void permute_waves(Exchange& e, u32 first, u32 end, u32 wave_size) {
  const __m512i size = _mm512_set1_epi32(wave_size), half = _mm512_set1_epi32(32);
  for (; first < end; first += wave_size) {
    const u32 *low = e.value + first, *high = low + wave_size - 32;
    __m512i a = _mm512_loadu_si512(low), b = _mm512_loadu_si512(low + 16),
            c = _mm512_loadu_si512(high), d = _mm512_loadu_si512(high + 16);
    for (u32 lane = first; lane < first + wave_size; lane += 16) {
      __m512i source = _mm512_loadu_si512(e.source + lane);
      __m512i value = _mm512_mask_blend_epi32(_mm512_test_epi32_mask(source, half),
                                              _mm512_permutex2var_epi32(a, source, b),
                                              _mm512_permutex2var_epi32(c, source, d));
      __m512i old = _mm512_loadu_si512(e.result + lane);
      _mm512_storeu_si512(e.result + lane, _mm512_mask_blend_epi32(
                                               _mm512_cmplt_epu32_mask(source, size), old, value));
    }
  }
}

}  // namespace

u64 lanes_equal(const u32* values, u32 count, u32 wanted) {
  u64 lanes = 0;
  for (u32 first = 0; first < count; first += 16) {
    auto equal = [&](u32 i) {
      return _mm_cmpeq_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(values + first + i)),
                             _mm_set1_epi32(wanted));
    };
    __m128i bytes =
        _mm_packs_epi16(_mm_packs_epi32(equal(0), equal(4)), _mm_packs_epi32(equal(8), equal(12)));
    lanes |= u64(_mm_movemask_epi8(bytes)) << first;
  }
  return lanes;
}

bool all_equal(const u32* values, u32 count) { return have_no_difference(values, count); }

void fill_words(u32* values, u64 count, u32 value) { fill(values, count, value); }

void gather(Exchange& e, u32 first, u32 wave_size, u64 lanes) {
  if (lanes == low_lanes(wave_size)) return gather_in_whole_waves(e, first, wave_size, wave_size);
  for_lanes(lanes, [&](u32 lane) {
    if (u32 source = e.source[first + lane]; source < wave_size && (lanes >> source & 1))
      e.result[first + lane] = e.value[first + source];
  });
}

void gather_in_whole_waves(Exchange& e, u32 first, u32 count, u32 wave_size) {
  if (__builtin_cpu_supports("avx512f")) return permute_waves(e, first, first + count, wave_size);
  for (u32 lane = first; lane < first + count; lane++)
    if (e.source[lane] < wave_size) e.result[lane] = e.value[(lane & -wave_size) + e.source[lane]];
}

}  // namespace sim
