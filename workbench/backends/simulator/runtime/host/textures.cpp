// Sampling, as CUDA's programming guide defines it, on both vendors.
#include "textures.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <mutex>
#include <utility>

#include "../checkers/origins.h"
#include "../checkers/reports.h"
#include "../services.h"
#include "../surfaces.h"
#include "handles.h"
#include "transfers.h"

namespace sim {
namespace {

constexpr i64 kOutside = -1;

const Texture& texture_of(u64 handle) { return *reinterpret_cast<const Texture*>(handle); }

// What one core has read of a texture in the running launch.
struct Reading {
  const Texture* texture;
  const char *lowest, *highest;
  bool may_be_undefined, has_read_undefined = false;
};

struct Readings {
  std::mutex mutex;
  std::vector<std::vector<Reading>*> of_each_core;
};
thread_local std::vector<Reading>* own_readings = nullptr;

[[gnu::noinline]] Reading& start_reading(const Texture& texture, const char* element) {
  if (!own_readings) {
    std::lock_guard lock(forever<Readings>().mutex);
    own_readings = forever<Readings>().of_each_core.emplace_back(new std::vector<Reading>);
  }
  Allocation* memory = config().checks ? find_allocation(element) : nullptr;
  bool may_be_undefined =
      memory && memory->space == Space::Device && defined_prefix(*memory) < memory->size;
  return own_readings->emplace_back(&texture, element, element, may_be_undefined);
}

[[gnu::always_inline]] inline void note_read(const Texture& texture, const char* element) {
  Reading* reading = nullptr;
  if (own_readings)
    for (Reading& known : *own_readings)
      if (known.texture == &texture) reading = &known;
  if (!reading) reading = &start_reading(texture, element);
  if (element < reading->lowest) reading->lowest = element;
  if (element > reading->highest) reading->highest = element;
  if (reading->may_be_undefined && !is_defined(reinterpret_cast<u16*>(kShadowBase)[u64(element)]))
    reading->has_read_undefined = true;
}

// std::floor is a library call on the oldest x86-64, which this folder is built for.
i64 round_down(double value) { return i64(value) - (value < i64(value)); }

i64 address_outside(const Texture& texture, u32 axis, i64 index) {
  i64 size = texture.image.size[axis];
  Texture::Addressing mode = texture.addressing[axis];
  if (mode == Texture::kBorder) return kOutside;
  if (mode == Texture::kClamp || !texture.has_normalized_coordinates)
    return index < 0 ? 0 : size - 1;
  i64 period = mode == Texture::kMirror ? 2 * size : size,
      wrapped = (index % period + period) % period;
  return wrapped < size ? wrapped : period - 1 - wrapped;
}

i64 address(const Texture& texture, u32 axis, i64 index) {
  return u64(index) < texture.image.size[axis] ? index : address_outside(texture, axis, index);
}

u32 read_narrow_channel(const Texture& texture, const char* element, u32 channel) {
  const Image& image = texture.image;
  u32 spare = 32 - 8 * image.channel_bytes;
  u32 bits = image.channel_bytes == 1 ? u8(element[channel])
                                      : reinterpret_cast<const u16*>(element)[channel];
  if (image.kind == Image::kFloat) return std::bit_cast<u32>(float(sim_decode_float(bits, kHalf)));
  bool is_signed = image.kind == Image::kSigned;
  if (is_signed) bits = i32(bits << spare) >> spare;
  if (!texture.reads_normalized) return bits;
  return std::bit_cast<u32>(std::max(float(i32(bits)) / (~0u >> spare >> is_signed), -1.0f));
}

[[gnu::always_inline]] inline void read_texel(const Texture& texture, const i64* index,
                                              u32* texel) {
  const Image& image = texture.image;
  if ((index[0] | index[1] | index[2]) == kOutside) {
    memcpy(texel, texture.border, sizeof texture.border);
    return;
  }
  const char* element = image.at(index[0] * image.element_bytes(), index[1], index[2]).start;
  note_read(texture, element);
  for (u32 channel = 0; channel < 4; channel++)
    texel[channel] = channel >= image.channels  ? 0
                     : image.channel_bytes == 4 ? reinterpret_cast<const u32*>(element)[channel]
                                                : read_narrow_channel(texture, element, channel);
}

// In texels.
double position(const Texture& texture, u32 axis, u32 coordinate) {
  double at = std::bit_cast<float>(coordinate);
  if (texture.has_normalized_coordinates) at *= i64(texture.image.size[axis]);
  return std::abs(at) < 0x1p40 ? at : std::isnan(at) ? 0 : std::copysign(0x1p40, at);
}

template <u32 kAxes>
void interpolate(const Texture& texture, const u32* coordinates, i64 layer, u32* texel) {
  constexpr i64 kWhole = 256;  // Weights have 8 bits.
  i64 sides[kAxes][2], weights[kAxes][2], index[3] = {0, 0, layer};
  for (u32 axis = 0; axis < kAxes; axis++) {
    i64 at = round_down((position(texture, axis, coordinates[axis]) - 0.5) * kWhole + 0.5);
    weights[axis][1] = at & (kWhole - 1);
    weights[axis][0] = kWhole - weights[axis][1];
    for (u32 side = 0; side < 2; side++)
      sides[axis][side] = address(texture, axis, (at >> 8) + side);
  }
  double sums[4] = {};
#pragma unroll
  for (u32 corner = 0; corner < 1u << kAxes; corner++) {
    i64 share = 1;
    for (u32 axis = 0; axis < kAxes; axis++) {
      index[axis] = sides[axis][corner >> axis & 1];
      share *= weights[axis][corner >> axis & 1];
    }
    if (!share) continue;
    u32 bits[4];
    read_texel(texture, index, bits);
    for (u32 channel = 0; channel < 4; channel++)
      sums[channel] += double(share) * std::bit_cast<float>(bits[channel]);
  }
  for (u32 channel = 0; channel < 4; channel++)
    texel[channel] = std::bit_cast<u32>(float(sums[channel] / (1 << 8 * kAxes)));
}

template <u32 kAxes>
void sample(const Texture& texture, const u32* coordinates, i64 layer, u32* texel) {
  if (texture.is_linear) return interpolate<kAxes>(texture, coordinates, layer, texel);
  i64 index[3] = {0, 0, layer};
  for (u32 axis = 0; axis < kAxes; axis++)
    index[axis] = address(texture, axis, round_down(position(texture, axis, coordinates[axis])));
  read_texel(texture, index, texel);
}

}  // namespace

const TextureLimits& texture_limits(const Device& device) {
  static constexpr TextureLimits kNvidia{
      512, 32, 1 << 28, {131072, 65536}, {16384, 16384, 16384}, {32768, 32768, 2048}},
      kAmd{256, 256, 0x7fffffff, {16384, 16384}, {16384, 16384, 8192}, {16384, 16384, 8192}};
  return device.is_nvidia ? kNvidia : kAmd;
}

void add_texture_reads(const std::string& user, std::vector<Touch>& touches) {
  for (std::vector<Reading>* readings : forever<Readings>().of_each_core)
    for (const Reading& reading : std::exchange(*readings, {})) {
      u64 size = reading.highest + reading.texture->image.element_bytes() - reading.lowest;
      if (!find<Texture>(reading.texture) ||
          !check_bounds(user, "texture memory", reading.lowest, size, true))
        continue;
      touches.push_back({reading.lowest, size, false, false, true, nullptr});
      // The value's trail is not followed, so a second run must show whether it matters.
      if (reading.has_read_undefined)
        report_in_kernel("uninitialized-read", Severity::Error, nullptr,
                         user + " reads through a texture what nothing has written",
                         Certainty::Suspect);
    }
}

u32 sim_texture_width(u64 texture) { return texture_of(texture).image.size[0]; }

void sim_sample(u64 handle, bool fetches, u32 x, u32 y, u32 z, u32 layer, u32* texel) {
  const Texture& texture = texture_of(handle);
  const Image& image = texture.image;
  if (fetches) {
    // ROCm promises no zero outside the texture, and has been seen to clamp.
    i64 outside = config().device.is_nvidia ? kOutside : i32(x) < 0 ? 0 : image.size[0] - 1;
    const i64 index[3] = {x < image.size[0] ? i64(x) : outside, 0, 0};
    return read_texel(texture, index, texel);
  }
  const u32 coordinates[] = {x, y, z};
  i64 slice = image.is_layered ? std::min<u64>(layer, image.size[2] - 1) : 0;
  if (image.size[2] && !image.is_layered) return sample<3>(texture, coordinates, 0, texel);
  if (image.size[1]) return sample<2>(texture, coordinates, slice, texel);
  sample<1>(texture, coordinates, slice, texel);
}

ElementFormat sim_surface_format(u64 surface) {
  const Image& image = texture_of(surface).image;
  return {image.channels, image.channel_bytes};
}

char* sim_surface_place(u64 surface, i64 x, i32 y, i32 z, u32 size, bool clamps) {
  const Image& image = texture_of(surface).image;
  const i64 last[] = {i64(image.size[0] * image.element_bytes()) - size,
                      std::max<i64>(image.size[1], 1) - 1, std::max<i64>(image.size[2], 1) - 1};
  i64 at[] = {x, y, z};
  for (u32 axis = 0; axis < 3; axis++) {
    if (last[axis] < 0 || (!clamps && (at[axis] < 0 || at[axis] > last[axis]))) return nullptr;
    at[axis] = std::clamp<i64>(at[axis], 0, last[axis]);
  }
  return image.at(at[0], at[1], at[2]).start;
}

}  // namespace sim
