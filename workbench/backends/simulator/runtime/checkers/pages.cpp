#include "pages.h"

#include <sys/mman.h>

#include <span>

#include "../host/trace.h"

namespace sim {
namespace {

constexpr u64 kAddresses = 1ul << 47;

bool is_mapped = false;

std::span<u8> entries(const void* start, u64 size) {
  if (!is_mapped || !size || u64(start) >= kAddresses || size > kAddresses - u64(start)) return {};
  auto* table = reinterpret_cast<u8*>(kPageTable);
  return {table + (u64(start) >> kPageShift), table + ((u64(start) + size - 1) >> kPageShift) + 1};
}

void map_table() {
  is_mapped =
      MAP_FAILED != mmap(reinterpret_cast<void*>(kPageTable), kAddresses >> kPageShift,
                         PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0);
  if (!is_mapped)
    unsupported(
        "a machine that refuses to reserve 32 GiB of address space (see `ulimit -v` and "
        "vm.overcommit_memory)");
}

// It comes before every constructor. The runtime's own may already test the table, since the linker
// can give them the program's copy of a template.
[[gnu::used, gnu::section(".init_array.00100")]] void (*const first_constructor)() = map_table;

}  // namespace

void change_pages(const void* start, u64 size, u8 old, u8 fresh) {
  for (u8& entry : entries(start, size)) entry = (entry & ~old) | fresh;
}

u8 page_bits(const void* start, u64 size) {
  u8 bits = 0;
  for (u8 entry : entries(start, size)) bits |= entry;
  return bits;
}

}  // namespace sim
