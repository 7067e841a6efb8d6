// The table of pages that host code tests before it touches memory. See host_hooks.h.
#pragma once

#include "../abi.h"
#include "../host_hooks.h"

namespace sim {

// Clears the bits `old` and sets the bits `fresh`, on each page that holds part of the range.
void change_pages(const void* start, u64 size, u8 old, u8 fresh);
// The bits that any of those pages has.
u8 page_bits(const void* start, u64 size);

}  // namespace sim
