// Traps, failed assertions and bad addresses in device code.
#pragma once

#include <functional>

#include "config.h"

namespace sim {

// Runs `body`, which a fault in device code ends at once with the error for it.
Status catch_device_faults(const std::function<void()>& body);

// Runs `body`, which changes nothing that lasts. False if it used a bad address.
bool runs_without_fault(void (*body)(const void*), const void* argument);

template <typename Body>
bool runs_without_fault(const Body& body) {
  return runs_without_fault([](const void* it) { (*static_cast<const Body*>(it))(); }, &body);
}

// Reports the fault, unless another thread just has, and leaves the kernel.
[[noreturn]] void raise_device_fault(Status status, const char* rule, const Location* where,
                                     const std::string& message);

// Ends the kernel, whose fault has been reported.
[[noreturn]] void leave_kernel(Status status);

// Whether `address` is on the part of this thread's stack that device code uses.
bool is_on_device_stack(const void* address);

}  // namespace sim
