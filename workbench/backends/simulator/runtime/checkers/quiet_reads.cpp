#include "quiet_reads.h"

#include <cstring>

namespace sim {

void QuietReads::open_window(u64 point, const Range& written) {
  Range& window = windows_[point];
  // A point that reads both kinds of memory keeps to the kind that it read first.
  if (!window.start)
    (written.allocation ? in_global_ : in_shared_).push_back(point);
  else if (!window.allocation != !written.allocation)
    return;
  window = written;
}

void QuietReads::close(std::vector<u32>& points) {
  for (u32 point : points) windows_[point] = {};
  points.clear();
}

void QuietReads::note_unforeseen_write(Allocation& allocation) {
  allocation.writable_in = launch_;
  close(in_global_);
}

void QuietReads::on_launch(const Launch& launch) {
  close(in_global_);
  kernel_ = launch.kernel;
  launch_++;
  for (u64 offset : kernel_->written_arguments) {
    char* pointer;
    memcpy(&pointer, launch.arguments.data() + offset, sizeof pointer);
    if (Allocation* allocation = find_allocation(pointer))
      allocation->writable_in = launch_;
    else if (pointer)  // It may have been moved out of its allocation, for indices that start at 1.
      for (auto& [start, any] : allocations()) any.writable_in = launch_;
  }
}

}  // namespace sim
