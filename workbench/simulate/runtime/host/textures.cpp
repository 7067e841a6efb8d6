// Sampling, as CUDA's programming guide defines it, on both vendors.
#include "textures.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "../services.h"

namespace sim {
namespace {

constexpr i64 kOutside = -1;

i64 address(const Texture& texture, u32 axis, i64 index) {
  i64 size = texture.image.size[axis];
  Texture::Addressing mode = texture.addressing[axis];
  if (mode == Texture::kBorder) return index >= 0 && index < size ? index : kOutside;
  if (mode == Texture::kClamp || !texture.has_normalized_coordinates)
    return std::clamp<i64>(index, 0, size - 1);
  i64 period = mode == Texture::kMirror ? 2 * size : size,
      wrapped = (index % period + period) % period;
  return wrapped < size ? wrapped : period - 1 - wrapped;
}

u32 read_channel(const Texture& texture, const char* element, u32 channel) {
  const Image& image = texture.image;
  u32 bits = 0, spare = 32 - 8 * image.channel_bytes;
  memcpy(&bits, element + channel * image.channel_bytes, image.channel_bytes);
  if (image.kind == Image::kFloat)
    return spare ? std::bit_cast<u32>(float(sim_decode_float(bits, kHalf))) : bits;
  bool is_signed = image.kind == Image::kSigned;
  if (is_signed) bits = i32(bits << spare) >> spare;
  if (!texture.reads_normalized) return bits;
  return std::bit_cast<u32>(std::max(float(i32(bits)) / (~0u >> spare >> is_signed), -1.0f));
}

void read_texel(const Texture& texture, const i64* index, u32* texel) {
  const Image& image = texture.image;
  if (index[0] == kOutside || index[1] == kOutside || index[2] == kOutside) {
    memcpy(texel, texture.border, sizeof texture.border);
    return;
  }
  const char* element = image.at(index[0] * image.element_bytes(), index[1], index[2]).start;
  for (u32 channel = 0; channel < 4; channel++)
    texel[channel] = channel < image.channels ? read_channel(texture, element, channel) : 0;
}

}  // namespace

void sim_sample(u64 handle, bool fetches, u32 x, u32 y, u32 z, u32 layer, u32* texel) {
  const Texture& texture = *reinterpret_cast<const Texture*>(handle);
  const Image& image = texture.image;
  i64 first[3] = {}, index[3] = {};
  if (fetches) {
    index[0] = x < image.size[0] ? i64(x) : kOutside;
    return read_texel(texture, index, texel);
  }
  if (image.is_layered) index[2] = std::min<u64>(layer, image.size[2] - 1);
  u32 axes = image.size[2] && !image.is_layered ? 3 : image.size[1] ? 2 : 1;
  float weight[3] = {};
  const u32 coordinates[] = {x, y, z};
  for (u32 axis = 0; axis < axes; axis++) {
    double at = std::bit_cast<float>(coordinates[axis]);
    if (texture.has_normalized_coordinates) at *= image.size[axis];
    at = std::isnan(at) ? 0 : std::clamp(at, -0x1p40, 0x1p40);
    if (texture.is_linear) at = std::floor((at - 0.5) * 256 + 0.5) / 256;  // Weights have 8 bits.
    first[axis] = std::floor(at);
    weight[axis] = at - first[axis];
    index[axis] = address(texture, axis, first[axis]);
  }
  if (!texture.is_linear) return read_texel(texture, index, texel);
  double sums[4] = {};
  for (u32 corner = 0; corner < 1u << axes; corner++) {
    double share = 1;
    for (u32 axis = 0; axis < axes; axis++) {
      bool is_far = corner >> axis & 1;
      index[axis] = address(texture, axis, first[axis] + is_far);
      share *= is_far ? weight[axis] : 1 - weight[axis];
    }
    read_texel(texture, index, texel);
    for (u32 channel = 0; channel < 4 && share; channel++)
      sums[channel] += share * std::bit_cast<float>(texel[channel]);
  }
  for (u32 channel = 0; channel < 4; channel++)
    texel[channel] = std::bit_cast<u32>(float(sums[channel]));
}

}  // namespace sim
