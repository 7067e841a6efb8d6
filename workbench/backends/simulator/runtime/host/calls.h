// What every call of the runtime's API goes through: the lock, and the state of errors.
#pragma once

#include <functional>

#include "config.h"

namespace sim {

// Guards all of the runtime's state. A thread may take it again.
struct RuntimeLock {
  RuntimeLock();
  ~RuntimeLock();
  RuntimeLock(const RuntimeLock&) = delete;

  // Gives the lock up until another thread calls wake(), or for at most so many milliseconds.
  // False if that time has passed.
  static bool sleep(u32 milliseconds);
  static void wake();

 private:
  bool was_in_runtime_;
};

// Whether this thread runs the simulator's code, as opposed to the program's.
bool is_in_runtime();
void set_in_runtime(bool is_inside);

// What a null stream stands for. Each call that takes one has a second name for the second meaning.
enum class DefaultStream { Legacy, PerThread };
DefaultStream default_stream();

// Runs `body` alone. It fails instead in a host callback, and once a kernel's fault is known.
Status api_call(const std::function<Status()>& body, DefaultStream meaning = DefaultStream::Legacy);

// Reports why the target's runtime gives `status` for this call, and returns it.
Status refuse(Status status, const std::string& reason);

// A fault on the device stops all later work. The program learns of it when it next waits.
void set_device_fault(Status status);
Status device_fault();
Status learn_of_device_fault();
void clear_errors();

Status& last_error();

}  // namespace sim
