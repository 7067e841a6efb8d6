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

const Image& image_of(ConstArray array) { return *reinterpret_cast<const Image*>(array); }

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

Status allocate_array(Array* result, const Format* format, GPU(Extent) extent, unsigned flags) {
  if (!config().device.has_textures) return kNotSupported;
  if (!result || !format || !extent.width) return kInvalidValue;
  if (flags & GPU(ArrayCubemap)) unsupported("cubemap textures");
  Image image = make_image(nullptr, *format, extent.width, extent.height, extent.depth);
  image.is_layered = flags & GPU(ArrayLayered);
  image.data = static_cast<char*>(
      allocate(image.slice_pitch() * std::max(extent.depth, 1ul), Space::Device));
  if (!image.data) return kOutOfMemory;
  find_allocation(image.data)->tags[0] = {"array", element_type(image)};
  return give(result, new Image(image));
}

Image image_of(const GPU(ResourceDesc) & resource) {
  const auto& [linear, pitched] = std::tie(resource.res.linear, resource.res.pitch2D);
  switch (resource.resType) {
    case GPU(ResourceTypeArray):
      return image_of(resource.res.array.array);
    case GPU(ResourceTypeLinear): {
      Image image = make_image(linear.devPtr, linear.desc, 0, 0, 0);
      image.size[0] = linear.sizeInBytes / std::max(image.element_bytes(), 1ul);
      return image;
    }
    case GPU(ResourceTypePitch2D): {
      Image image = make_image(pitched.devPtr, pitched.desc, pitched.width, pitched.height, 0);
      image.row_pitch = pitched.pitchInBytes;
      return image;
    }
    default:
      unsupported("mipmapped textures");
  }
}

// The old calls treat an array as one long row.
Copy into_array(Array to, size_t byte, size_t row, const void* from, size_t size, Kind kind) {
  return {image_of(to).at(byte, row, 0), from, {size}, kind};
}

// HIP passes it to kernels as a pointer, so the device must know of it.
Status create_object(auto* result, const Texture& texture) {
  return give(result, adopt(new Texture(texture), sizeof texture, Space::Symbol).start);
}

Status destroy_object(u64 handle) {
  auto* texture = reinterpret_cast<Texture*>(handle);
  Allocation* allocation = find_allocation(texture);
  if (!allocation) return texture ? kInvalidValue : kSuccess;
  release(*allocation);
  delete texture;
  return kSuccess;
}

Status create_surface(GPU(SurfaceObject_t) * result, const GPU(ResourceDesc) * resource) {
  if (!config().device.has_textures) return kNotSupported;
  if (!resource || resource->resType != GPU(ResourceTypeArray)) return kInvalidValue;
  Image image = image_of(*resource);
  if (!config().device.is_nvidia && image.kind == Image::kFloat && image.channel_bytes == 2)
    unsupported("surfaces of 16-bit floats");
  constexpr auto kBorder = Texture::kBorder;
  return create_object(result, {image, {kBorder, kBorder, kBorder}, false, false, false, {}});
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
API(GPU(FreeArray), (Array array), if (!array) return kSuccess;
    if (Allocation* data = find_allocation(image_of(array).data)) release(*data);
    delete &image_of(array); return kSuccess;)

API(GPU(MemcpyToArray),
    (Array to, size_t byte, size_t row, const void* from, size_t size, Kind kind),
    return to ? copy_now(into_array(to, byte, row, from, size, kind)) : kInvalidValue;)
API(GPU(MemcpyFromArray),
    (void* to, ConstArray from, size_t byte, size_t row, size_t size, Kind kind),
    return from ? copy_now({to, image_of(from).at(byte, row, 0), {size}, kind}) : kInvalidValue;)
API(GPU(Memcpy2DToArray),
    (Array to, size_t byte, size_t row, const void* from, size_t pitch, size_t width, size_t height,
     Kind kind),
    return to ? copy_now({image_of(to).at(byte, row, 0), {from, pitch}, {width, height}, kind})
              : kInvalidValue;)
API(GPU(Memcpy2DFromArray),
    (void* to, size_t pitch, ConstArray from, size_t byte, size_t row, size_t width, size_t height,
     Kind kind),
    return from ? copy_now({{to, pitch}, image_of(from).at(byte, row, 0), {width, height}, kind})
                : kInvalidValue;)

API(GPU(CreateTextureObject),
    (GPU(TextureObject_t) * result, const GPU(ResourceDesc) * resource,
     const GPU(TextureDesc) * sampling, const GPU(ResourceViewDesc) * view),
    if (!config().device.has_textures) return kNotSupported;
    if (!resource || !sampling) return kInvalidValue;
    if (view || sampling->sRGB) unsupported("texture views and sRGB textures");
    Texture texture{image_of(*resource),
                    {},
                    sampling->filterMode == GPU(FilterModeLinear),
                    sampling->normalizedCoords != 0,
                    sampling->readMode == GPU(ReadModeNormalizedFloat),
                    {}};
    for (int axis = 0; axis < 3; axis++)
        texture.addressing[axis] = Texture::Addressing(sampling->addressMode[axis]);
    std::copy_n(sampling->borderColor, 4, texture.border); return create_object(result, texture);)
API(GPU(DestroyTextureObject), (GPU(TextureObject_t) texture), return destroy_object(u64(texture));)

API(GPU(CreateSurfaceObject), (GPU(SurfaceObject_t) * result, const GPU(ResourceDesc) * resource),
    return create_surface(result, resource);)
API(GPU(DestroySurfaceObject), (GPU(SurfaceObject_t) surface), return destroy_object(u64(surface));)
