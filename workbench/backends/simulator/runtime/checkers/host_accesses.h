// Host code that touches device memory, freed memory, or memory that work may still be using.
#pragma once

#include <optional>

#include "../host/memory.h"

namespace sim {

// The program has got this allocation, or is about to give it back.
void show_to_host(const Allocation& allocation);
void hide_from_host(const Allocation& allocation);

// The runtime uses these bytes on the host's behalf.
void use_on_host(const void* start, u64 size, bool writes);

// The host frees it, and has not waited first.
void check_free_by_host(const Allocation& allocation);

// How many bytes of ordinary memory the running call may use from `address`, if the compiler knew.
std::optional<u64> known_size(const void* address);
void forget_known_sizes();

// For an address outside every live allocation.
bool was_freed(const void* address);

}  // namespace sim
