// Arrays, and texture and surface objects.
#include "../host/textures.h"

#include <algorithm>
#include <set>

#include "../host/trace.h"
#include "vendor.h"

namespace {

using Format = GPU(ChannelFormatDesc);
using Array = GPU(Array_t);
using ConstArray = GPU(Array_const_t);
using Kind = GPU(MemcpyKind);

Image make_image(void* data, const Format& format, u64 width, u64 height, u64 depth) {
  if (format.f > GPU(ChannelFormatKindFloat))
    unsupported(sim::format("textures with channel format %d", format.f));
  u32 channels = 1 + (format.y != 0) + (format.z != 0) + (format.w != 0);
  return {
      static_cast<char*>(data), {width, height, depth}, width * channels * format.x / 8, channels,
      u32(format.x / 8),        Image::Kind(format.f)};
}

// As the trace has it.
const char* element_type(const Image& image) {
  std::string kind = image.kind == Image::kFloat    ? format("f%u", 8 * image.channel_bytes)
                     : image.kind == Image::kSigned ? "int"
                                                    : "uint";
  std::string json = format(R"(["texel",%lu,[["",0,"%s",%u,%u]]])", image.element_bytes(),
                            kind.c_str(), image.channel_bytes, image.channels);
  return forever<std::set<std::string>>().insert(json).first->c_str();
}

bool fits(const Image& image) {
  const TextureLimits& limits = texture_limits(config().device);
  const u32* most = image.is_layered ? limits.layered : image.size[2] ? limits.solid : limits.flat;
  for (int axis = 0; axis < 3; axis++)
    if (image.size[axis] && image.size[axis] > most[axis]) return false;
  return true;
}

Status allocate_array(Array* result, const Format* format, GPU(Extent) extent, unsigned flags) {
  if (!config().device.has_textures) return refuse(kNotSupported, "it has no texture unit");
  if (!result || !format || !extent.width) return kInvalidValue;
  if (flags & GPU(ArrayCubemap)) unsupported("cubemap textures");
  Image image = make_image(nullptr, *format, extent.width, extent.height, extent.depth);
  image.is_layered = flags & GPU(ArrayLayered);
  if (image.channels == 3) return refuse(kInvalidValue, "an array has 1, 2 or 4 channels");
  if (!fits(image)) return refuse(kInvalidValue, "the array is larger than a texture can be");
  if (Status status =
          allocate_now(reinterpret_cast<void**>(&image.data),
                       image.slice_pitch() * std::max(extent.depth, 1ul), Space::Device))
    return status;
  find_allocation(image.data)->tags[0] = {"array", element_type(image)};
  return give(result, handle_for(std::make_shared<Image>(image)));
}

Status free_array(Array array) {
  if (!array) return kIsHip ? refuse(kInvalidValue, "ROCm frees no null array") : kSuccess;
  auto image = std::static_pointer_cast<Image>(destroy_handle(Image::kKind, array));
  return image ? free_now(image->data, Space::Device) : kInvalidValue;
}

Status check_placement(const Image& image, bool has_pitch) {
  const TextureLimits& limits = texture_limits(config().device);
  if (!image.data || u64(image.data) % limits.alignment)
    return refuse(kInvalidValue,
                  format("a texture's memory must start at a multiple of %u", limits.alignment));
  if (has_pitch && image.row_pitch % limits.pitch_alignment)
    return refuse(kInvalidValue, format("a texture's pitch must be a multiple of %u bytes, as "
                                        "those of cudaMallocPitch are",
                                        limits.pitch_alignment));
  if (has_pitch ? !fits(image) : image.size[0] > limits.linear)
    return refuse(kInvalidValue, "the memory is larger than a texture can be");
  return find_allocation(image.data) ? kSuccess
                                     : refuse(kInvalidValue, "a texture needs device memory");
}

Status read_resource(const GPU(ResourceDesc) & resource, Image& image) {
  const auto& [linear, pitched] = std::tie(resource.res.linear, resource.res.pitch2D);
  switch (resource.resType) {
    case GPU(ResourceTypeArray):
      return with<Image>(resource.res.array.array, kInvalidValue,
                         [&](Image& array) { return give(&image, array); });
    case GPU(ResourceTypeLinear):
      image = make_image(linear.devPtr, linear.desc, 0, 0, 0);
      image.size[0] = linear.sizeInBytes / std::max(image.element_bytes(), 1ul);
      return check_placement(image, false);
    case GPU(ResourceTypePitch2D):
      image = make_image(pitched.devPtr, pitched.desc, pitched.width, pitched.height, 0);
      image.row_pitch = pitched.pitchInBytes;
      return check_placement(image, true);
    default:
      unsupported("mipmapped textures");
  }
}

// HIP passes it to kernels as a pointer, so the device must know of it. It is never deleted, since
// a kernel may still be given it.
Status create_object(auto* result, const Texture& texture) {
  auto* object = new Texture(texture);
  adopt(object, sizeof texture, Space::Symbol);
  return give(result, add_handle(Texture::kKind, {object, [](Texture*) {}}, object));
}

Status destroy_object(u64 handle) {
  if (handle) run_held(everything());
  return !handle || destroy_handle(Texture::kKind, reinterpret_cast<void*>(handle)) ? kSuccess
                                                                                    : kInvalidValue;
}

Status check_rocms_sampling(const GPU(TextureDesc) & sampling, const Image& image) {
  if (sampling.maxAnisotropy || sampling.mipmapLevelBias)
    return refuse(kNotSupported, "ROCm takes only 0 for maxAnisotropy and mipmapLevelBias");
  if (image.size[2] && sampling.filterMode == GPU(FilterModeLinear) &&
      config().device.arch == "gfx90a")
    return refuse(kNotSupported, "ROCm filters no 3-D or layered texture linearly on this target");
  return kSuccess;
}

Status create_texture(GPU(TextureObject_t) * result, const GPU(ResourceDesc) * resource,
                      const GPU(TextureDesc) * sampling, bool has_view) {
  if (!config().device.has_textures) return refuse(kNotSupported, "it has no texture unit");
  if (!resource || !sampling) return kInvalidValue;
  if (has_view || sampling->sRGB) unsupported("texture views and sRGB textures");
  Texture texture{{},
                  {},
                  sampling->filterMode == GPU(FilterModeLinear),
                  sampling->normalizedCoords != 0,
                  sampling->readMode == GPU(ReadModeNormalizedFloat),
                  {}};
  Status status = read_resource(*resource, texture.image);
  if (!status && kIsHip) status = check_rocms_sampling(*sampling, texture.image);
  for (int axis = 0; axis < 3; axis++)
    texture.addressing[axis] = Texture::Addressing(sampling->addressMode[axis]);
  // ROCm's border is always zero.
  if (!kIsHip) std::copy_n(sampling->borderColor, 4, texture.border);
  return status ? status : create_object(result, texture);
}

Status create_surface(GPU(SurfaceObject_t) * result, const GPU(ResourceDesc) * resource) {
  if (!config().device.has_textures) return refuse(kNotSupported, "it has no texture unit");
  if (!resource || resource->resType != GPU(ResourceTypeArray)) return kInvalidValue;
  Image image;
  if (Status status = read_resource(*resource, image)) return status;
  if (kIsHip && image.kind == Image::kFloat && image.channel_bytes == 2)
    unsupported("surfaces of 16-bit floats");
  constexpr auto kBorder = Texture::kBorder;
  return create_object(result, {image, {kBorder, kBorder, kBorder}, false, false, false, {}});
}

// Copies `extent` between `other` and a place in an array.
Status copy_array(ConstArray array, size_t byte, size_t row, Pitched other, Extent extent,
                  Kind kind, bool is_into, const StreamHandle* stream = nullptr) {
  return with<Image>(array, kInvalidValue, [&](Image& image) {
    Pitched own = image.at(byte, row, 0);
    Copy copy{is_into ? own : other, is_into ? other : own, extent, kind};
    return stream ? copy.later(*stream) : copy.now();
  });
}

}  // namespace

extern "C" Format GPU(CreateChannelDesc)(int x, int y, int z, int w, GPU(ChannelFormatKind) kind) {
  return {x, y, z, w, kind};
}

API(GPU(MallocArray),
    (Array * result, const Format* format, size_t width, size_t height, unsigned flags),
    return allocate_array(result, format, {width, height, 0}, flags);)
API(GPU(Malloc3DArray), (Array * result, const Format* format, GPU(Extent) extent, unsigned flags),
    return allocate_array(result, format, extent, flags);)
API(GPU(FreeArray), (Array array), return free_array(array);)

// The old calls treat an array as one long row.
DEFAULT_STREAM_API(MemcpyToArray,
                   (Array to, size_t byte, size_t row, const void* from, size_t size, Kind kind),
                   return copy_array(to, byte, row, from, {size}, kind, true);)
DEFAULT_STREAM_API(MemcpyFromArray,
                   (void* to, ConstArray from, size_t byte, size_t row, size_t size, Kind kind),
                   return copy_array(from, byte, row, to, {size}, kind, false);)

#define INTO Array to, size_t byte, size_t row, const void *from, size_t pitch
#define OUT_OF void *to, size_t pitch, ConstArray from, size_t byte, size_t row
#define SHAPE size_t width, size_t height, Kind kind
DEFAULT_STREAM_API(Memcpy2DToArray, (INTO, SHAPE),
                   return copy_array(to, byte, row, {from, pitch}, {width, height}, kind, true);)
DEFAULT_STREAM_API(Memcpy2DFromArray, (OUT_OF, SHAPE),
                   return copy_array(from, byte, row, {to, pitch}, {width, height}, kind, false);)
STREAM_API(Memcpy2DToArrayAsync, (INTO, SHAPE, StreamHandle stream),
           return copy_array(to, byte, row, {from, pitch}, {width, height}, kind, true, &stream);)
STREAM_API(Memcpy2DFromArrayAsync, (OUT_OF, SHAPE, StreamHandle stream),
           return copy_array(from, byte, row, {to, pitch}, {width, height}, kind, false, &stream);)

API(GPU(CreateTextureObject),
    (GPU(TextureObject_t) * result, const GPU(ResourceDesc) * resource,
     const GPU(TextureDesc) * sampling, const GPU(ResourceViewDesc) * view),
    return create_texture(result, resource, sampling, view);)
API(GPU(DestroyTextureObject), (GPU(TextureObject_t) texture), return destroy_object(u64(texture));)

API(GPU(CreateSurfaceObject), (GPU(SurfaceObject_t) * result, const GPU(ResourceDesc) * resource),
    return create_surface(result, resource);)
API(GPU(DestroySurfaceObject), (GPU(SurfaceObject_t) surface), return destroy_object(u64(surface));)
