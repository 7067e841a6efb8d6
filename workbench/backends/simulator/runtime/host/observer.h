// Checkers watch a run through this interface. With any present, blocks run one at a time.
#pragma once

#include <vector>

#include "block.h"
#include "memory.h"

namespace sim {

// Lanes of one wave, `first_lane` and up, that go on together from `site`.
struct Meeting {
  Block& block;
  const Site& site;
  u32 first_lane;
  u64 lanes;
  bool is_whole_wave;  // All of its lanes take part, and on NVIDIA targets all name each other.
};

class Observer {
 public:
  virtual ~Observer() = default;
  virtual void on_launch(const Launch&) {}
  virtual void on_launch_end(const Launch&) {}
  virtual void on_refused_launch(const Launch&) {}
  virtual void on_block(Block&) {}
  virtual void on_meeting(const Meeting&) {}
  virtual void on_barrier(Block&) {}  // Just before the lanes that wait at one go on.
  virtual void on_allocation(Allocation&) {}
  virtual void on_free_by_device() {}
  virtual void on_written_by_device(Allocation&) {}  // The shadow says which bytes.
  virtual void on_copied_to(Allocation&, const char* /*start*/, u64 /*size*/) {}
  virtual void on_synchronize() {}
  virtual void on_error_check() {}  // The program asks for the last error.
  virtual void on_device_work(bool /*starts*/) {}
  // True if it has dealt with the host's fault at `address`, and made the access possible.
  virtual bool on_host_fault(const void* /*address*/) { return false; }
  virtual void on_exit() {}
};

// Those that the conditions of this run ask for. Defined in checkers/checkers.cpp.
const std::vector<Observer*>& observers();

// Whether the checkers have seen all that they need of these lanes' next region, which can then run
// unchecked. Defined in checkers/screening.cpp.
bool passes_screen(Block& block, const Screen& screen, u32 first_lane, u32 count);

template <typename Method, typename... Arguments>
void notify(Method method, Arguments&&... arguments) {
  for (Observer* observer : observers()) (observer->*method)(arguments...);
}

// While one lives, it is the device and not the host that touches memory.
struct DeviceAtWork {
  DeviceAtWork() { notify(&Observer::on_device_work, true); }
  ~DeviceAtWork() { notify(&Observer::on_device_work, false); }
};

}  // namespace sim
