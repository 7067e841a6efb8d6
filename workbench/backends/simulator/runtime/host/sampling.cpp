// Sampling. NVIDIA's arithmetic is that which an H200 was seen to use. AMD's has not been measured,
// and follows the formulas that both vendors document.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "../images.h"
#include "../services.h"
#include "texture_reads.h"
#include "trace.h"

namespace sim {
namespace {

constexpr i64 kOutside = -1;
constexpr i64 kWhole = 256;  // Weights have 8 bits.

// std::floor is a library call on the oldest x86-64, which this folder is built for.
i64 round_down(double value) { return i64(value) - (value < i64(value)); }

double power_of_two(int exponent) { return std::bit_cast<double>(u64(exponent + 1023) << 52); }
int exponent_of(double value) { return int(std::bit_cast<u64>(value) >> 52 & 0x7ff) - 1023; }

struct Point {
  double at[3];
  u64 layer;
};

// Reads one level of a texture.
struct Sampler {
  const Texture& texture;
  const Image& image;

  i64 size(u32 axis) const { return std::max(image.size[axis], 1ul); }

  // In texels.
  double position(u32 axis, double at) const {
    if (!(std::abs(at) < 0x1p30)) at = std::isnan(at) ? 0 : std::copysign(0x1p30, at);
    if (!texture.has_normalized_coordinates) return at;
    if (const int bits = texture.coordinate_bits)
      at = round_down(at * power_of_two(bits)) * power_of_two(-bits);
    return (std::abs(at) < 4 ? at : std::fmod(at, 2) + std::copysign(2, at)) * size(axis);
  }

  i64 address(u32 axis, i64 index) const {
    if (u64(index) < u64(size(axis))) return index;
    Texture::Addressing mode = texture.addressing[axis];
    if (mode == Texture::kBorder) return kOutside;
    if (mode == Texture::kClamp) return index < 0 ? 0 : size(axis) - 1;
    i64 period = size(axis) << (mode == Texture::kMirror),
        wrapped = (index % period + period) % period;
    return wrapped < size(axis) ? wrapped : period - 1 - wrapped;
  }

  const char* element(i64 x, i64 y, i64 z) const {
    if ((x | y | z) == kOutside) return texture.border;
    const char* start = image.at(x * image.element_bytes(), y, z).start;
    note_texture_read(texture, image, start);
    return start;
  }

  // As a 32-bit integer or float.
  u32 stored(const char* element, u32 channel) const {
    if (channel >= image.channels) return 0;
    if (image.channel_bytes == 4) return reinterpret_cast<const u32*>(element)[channel];
    u32 bits = image.channel_bytes == 1 ? u8(element[channel])
                                        : reinterpret_cast<const u16*>(element)[channel];
    if (image.kind == Image::kFloat)
      return std::bit_cast<u32>(float(sim_decode_float(bits, kHalf)));
    u32 spare = 32 - 8 * image.channel_bytes;
    return image.kind == Image::kSigned ? i32(bits << spare) >> spare : bits;
  }

  double number(const char* element, u32 channel) const {
    u32 bits = stored(element, channel);
    return image.kind == Image::kFloat ? double(std::bit_cast<float>(bits)) : i32(bits);
  }

  u32 result(const char* element, u32 channel) const {
    u32 bits = stored(element, channel);
    if (!texture.reads_normalized) return bits;
    return std::bit_cast<u32>(std::max(float(i32(bits)) / image.greatest_integer(), -1.0f));
  }

  void read(const char* element, u32* texel) const {
    std::fill_n(texel, 4, 0);
    for (u32 channel = 0; channel < image.channels; channel++)
      texel[channel] = result(element, channel);
  }

  [[gnu::flatten]] void nearest(const Point& point, u32* texel) const {
    i64 index[3] = {0, 0, i64(point.layer)};
    for (u32 axis = 0; axis < texture.axes; axis++)
      index[axis] = address(axis, round_down(position(axis, point.at[axis])));
    const char* found = element(index[0], index[1], index[2]);
    read(found, texel);
  }

  struct Neighbours {
    i64 index[2], share;  // That of the second.
  };

  Neighbours neighbours(u32 axis, const Point& point, bool is_linear) const {
    if (axis >= texture.axes) return {{axis == 2 ? i64(point.layer) : 0}, 0};
    double at = position(axis, point.at[axis]);
    i64 steps = is_linear ? round_down((at - 0.5) * kWhole + 0.5) : round_down(at) * kWhole;
    bool is_clamped = texture.addressing[axis] == Texture::kClamp &&
                      (steps < 0 || steps > (size(axis) - 1) * kWhole);
    return {{address(axis, steps >> 8), address(axis, (steps >> 8) + 1)},
            is_clamped ? 0 : steps & (kWhole - 1)};
  }

  // Takes `share` 256ths of `weight`. NVIDIA's weights stay whole.
  static double take(double weight, i64 share, bool rounds) {
    return rounds ? (i64(weight) * share + kWhole / 2) >> 8 : weight * share / kWhole;
  }

  // NVIDIA's units line four floats up in fixed point, with 4 bits to spare.
  void line_up(double* values) const {
    const bool is_half = image.channel_bytes == 2;
    int top = is_half ? -14 : -126;
    for (u32 i = 0; i < 4; i++) top = std::max(top, exponent_of(values[i]));
    const int lowest = top - (is_half ? 14 : 27);
    for (u32 i = 0; i < 4 && top < 128; i++)
      values[i] = exponent_of(values[i]) < -126
                      ? 0
                      : i64(values[i] * power_of_two(-lowest)) * power_of_two(lowest);
  }

  [[gnu::flatten]] void accumulate(const Point& point, double weight, double* sums) const {
    const bool rounds = texture.is_nvidias;
    const Neighbours x = neighbours(0, point, texture.is_linear),
                     y = neighbours(1, point, texture.is_linear),
                     z = neighbours(2, point, texture.is_linear);
    if (!(x.share | y.share | z.share)) {  // At a texel's centre, where most programs read.
      const char* only = element(x.index[0], y.index[0], z.index[0]);
      for (u32 channel = 0; channel < image.channels; channel++)
        if (double value = number(only, channel); !rounds || exponent_of(value) >= -126)
          sums[channel] += weight * value;
      return;
    }
    const double first_slice = take(weight, kWhole - z.share, rounds);
    for (u32 slice = 0; slice < 2; slice++) {
      const double whole = slice ? weight - first_slice : first_slice;
      if (!whole) continue;
      const double second_column = take(whole, x.share, rounds);
      double weights[4];  // By row, then by column.
      weights[0] = take(whole - second_column, kWhole - y.share, rounds);
      weights[3] = take(second_column, y.share, rounds);
      weights[1] = second_column - weights[3];
      weights[2] = whole - second_column - weights[0];
      const char* corners[4];
      for (u32 i = 0; i < 4; i++)
        corners[i] = weights[i] ? element(x.index[i % 2], y.index[i / 2], z.index[slice]) : nullptr;
      for (u32 channel = 0; channel < image.channels; channel++) {
        double values[4];
        for (u32 i = 0; i < 4; i++) values[i] = corners[i] ? number(corners[i], channel) : 0;
        if (rounds && image.kind == Image::kFloat) line_up(values);
        double sum = 0;
        for (u32 i = 0; i < 4; i++) sum += weights[i] * values[i];
        sums[channel] += sum;
      }
    }
  }

  // Filtered floats keep their format, and filtered integers have 16 bits.
  float nvidias_result(double sum) const {
    if (image.kind == Image::kFloat) {
      if (std::isnan(sum)) return std::bit_cast<float>(~0u >> 1);
      double value = sum / kWhole;
      if (image.channel_bytes == 2)
        return sim_decode_float(sim_encode_float(value, kHalf, Rounding::Away, false), kHalf);
      if (exponent_of(value) < -126) return 0;
      // The lowest bit makes a halfway case round away from zero.
      return std::isinf(value) ? value : std::bit_cast<double>(std::bit_cast<u64>(value) | 1);
    }
    const i64 total = sum;
    if (image.kind == Image::kUnsigned)
      return float(round_down(sum / kWhole * (65535 / image.greatest_integer()) + 0.5)) / 65535;
    // The units divide by 127 with two terms of a series.
    i64 steps = image.channel_bytes == 2
                    ? round_down(sum / kWhole + 0.5)
                    : total + round_down(((total >> 4) + (total >> 12)) / 8.0 + 0.5);
    return std::max(float(steps) / 32767, -1.0f);
  }

  float filtered(double sum) const {
    if (texture.is_nvidias) return nvidias_result(sum);
    if (image.kind == Image::kFloat) return sum / kWhole;
    return std::max(sum / kWhole / image.greatest_integer(), -1.0);
  }

  void gather(const Point& point, u32 channel, u32* texel) const {
    const Neighbours x = neighbours(0, point, true), y = neighbours(1, point, true);
    constexpr u32 kColumns[] = {0, 1, 1, 0}, kRows[] = {1, 1, 0, 0};
    for (u32 i = 0; i < 4; i++) {
      const char* found = element(x.index[kColumns[i]], y.index[kRows[i]], 0);
      texel[i] = texture.reads_normalized
                     ? std::bit_cast<u32>(filtered(kWhole * number(found, channel)))
                     : result(found, channel);
    }
  }

  void fetch(u32 x, u32* texel) const {
    // ROCm promises no zero outside the texture, and has been seen to clamp.
    if (x >= image.size[0] && texture.is_nvidias) return void(std::fill_n(texel, 4, 0));
    const char* found = element(std::clamp<i64>(i32(x), 0, size(0) - 1), 0, 0);
    read(found, texel);
  }
};

// The table in CUDA's programming guide. Of equal axes, the last is the major one.
Point on_face(const Point& direction) {
  struct Face {
    int s_axis, s_sign, t_axis, t_sign;
  };
  constexpr Face kFaces[] = {{2, -1, 1, -1}, {2, 1, 1, -1}, {0, 1, 2, 1},
                             {0, 1, 2, -1},  {0, 1, 1, -1}, {0, -1, 1, -1}};
  const double* at = direction.at;
  u32 major = 0;
  for (u32 axis = 1; axis < 3; axis++)
    if (std::abs(at[axis]) >= std::abs(at[major])) major = axis;
  const u32 number = 2 * major + !(at[major] > 0);
  const Face& face = kFaces[number];
  const float inverse = 1 / float(std::abs(at[major]));
  return {{double(face.s_sign * float(at[face.s_axis]) * inverse) / 2 + 0.5,
           double(face.t_sign * float(at[face.t_axis]) * inverse) / 2 + 0.5, 0},
          6 * direction.layer + number};
}

void sample(const Texture& texture, const Point& point, float level, u32* texel) {
  const auto& mipmap = texture.mipmap;
  if (mipmap.smaller.empty() && !texture.is_linear)
    return Sampler{texture, texture.image}.nearest(point, texel);
  i64 steps = 0;
  if (!mipmap.smaller.empty()) {
    steps = kWhole * std::fmin(std::fmax(level + mipmap.bias, mipmap.least), mipmap.greatest);
    steps = std::clamp<i64>(steps, 0, kWhole * mipmap.smaller.size());
  }
  auto sampler = [&](i64 number) {
    return Sampler{texture, number ? mipmap.smaller[number - 1] : texture.image};
  };
  if (!mipmap.is_linear) steps = (steps + kWhole / 2) / kWhole * kWhole;
  const Sampler finer = sampler(steps / kWhole);
  if (!texture.is_linear && !mipmap.is_linear) return finer.nearest(point, texel);
  double sums[4] = {};
  finer.accumulate(point, kWhole - steps % kWhole, sums);
  if (steps % kWhole) sampler(steps / kWhole + 1).accumulate(point, steps % kWhole, sums);
  for (u32 channel = 0; channel < 4; channel++)
    texel[channel] =
        channel < texture.image.channels ? std::bit_cast<u32>(finer.filtered(sums[channel])) : 0;
}

}  // namespace

void sim_sample(u64 handle, Lookup lookup, u32 x, u32 y, u32 z, u32 layer, float level,
                u32* texel) {
  const Texture& texture = texture_of(handle);
  const Image& image = texture.image;
  if (lookup == Lookup::Fetch) return Sampler{texture, image}.fetch(x, texel);
  if (lookup == Lookup::SampleByGradient && !texture.mipmap.smaller.empty())
    unsupported("choosing the level of a mipmap by gradients");
  Point point{{std::bit_cast<float>(x), std::bit_cast<float>(y), std::bit_cast<float>(z)}, 0};
  if (image.is_layered)
    point.layer = std::min<u64>(layer, image.size[2] / (image.is_cube ? 6 : 1) - 1);
  if (image.is_cube) point = on_face(point);
  if (lookup < Lookup::Gather) return sample(texture, point, level, texel);
  Sampler{texture, image}.gather(point, u32(lookup) - u32(Lookup::Gather), texel);
}

}  // namespace sim
