// Checkers watch what the host does through this interface.
#pragma once

#include <vector>

#include "block.h"
#include "memory.h"

namespace sim {

class Observer {
 public:
  virtual ~Observer() = default;
  virtual void on_launch(const Launch&) {}
  virtual void on_launch_end(const Launch&) {}
  virtual void on_refused_launch(const Launch&) {}
  virtual void on_allocation(Allocation&) {}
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
