// What device code asks the host runtime about a surface object.
#pragma once

#include "abi.h"

namespace sim {

struct ElementFormat {
  u32 channels, channel_bytes;
};

extern "C" {
[[gnu::const]] ElementFormat sim_surface_format(u64 surface);
// Where `size` bytes lie, from byte `x` of a row. Outside the surface: the nearest place, or null.
[[gnu::const]] char* sim_surface_place(u64 surface, i64 x, i32 y, i32 z, u32 size, bool clamps);
}

}  // namespace sim
