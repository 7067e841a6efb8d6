#include "uninitialized.h"

namespace sim {
namespace {

const u16* marks_at(const char* address) {
  return reinterpret_cast<const u16*>(kShadowBase) + u64(address);
}

u64 leading_marks(const char* address, u64 limit) {
  const u16* marks = marks_at(address);
  return std::find(marks, marks + limit, 0) - marks;
}

// The host's own writes to managed and mapped memory are not seen.
bool is_tracked(const Allocation& allocation) { return allocation.space == Space::Device; }

}  // namespace

void UninitializedChecker::check(const MemoryAccess& read) {
  // That spares the reads which follow this check.
  if (Allocation* whole = read.allocation)
    written_prefix(read.block, {whole->start, whole->size, whole});
  const u16* marks = marks_at(read.address);
  if (read.allocation ? !is_tracked(*read.allocation) ||
                            std::any_of(marks, marks + read.size, [](u16 mark) { return mark; })
                      : shared_.of(read.block).any(read.address - read.block.shared, read.size))
    return;
  const Location* where = read.point.where;
  if (!where->is_in_library && is_first_report("uninitialized-read", where))
    report("uninitialized-read", Severity::Error, where,
           format("%s reads %s, which nothing has written", read.block.describe(read.lane).c_str(),
                  describe_memory(read).c_str()));
}

u64 UninitializedChecker::written_prefix(Block& block, const Range& range) {
  if (!range.allocation) return shared_.of(block).leading(range.start - block.shared, range.size);
  u64& known = range.allocation->written_prefix;
  if (!is_tracked(*range.allocation)) return known = range.size;
  return known += leading_marks(range.start + known, range.size - known);
}

bool UninitializedChecker::is_all_written(Block& block, const Range& range, const char* address,
                                          u64 size) {
  if (!range.allocation) return shared_.of(block).leading(address - block.shared, size) == size;
  return !is_tracked(*range.allocation) || leading_marks(address, size) == size;
}

}  // namespace sim
