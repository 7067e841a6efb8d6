// Tells the workbench what happened, as lines of JSON. trace_reader.py reads them.
#pragma once

#include <string>
#include <string_view>

#include "../abi.h"

namespace sim {

class Event {
 public:
  explicit Event(std::string_view kind);
  Event& text(std::string_view key, std::string_view value);
  Event& number(std::string_view key, u64 value);
  Event& json(std::string_view key, std::string_view value);
  // What a process with no trace prints in its place.
  Event& or_print(std::string line);
  void write();

 private:
  std::string line_, printed_;
};

std::string quoted(std::string_view text);
[[gnu::format(printf, 1, 2)]] std::string format(const char* pattern, ...);
std::string describe(Dim3 index);
std::string describe(const Location* where);

// Appends to the trace's binary file, and returns the offset.
u64 write_data(const void* data, u64 size);

enum class Severity { Error, Warning, Note };

// With no `where`, the place is the user's innermost line on the host's stack.
Event fault_event(const char* rule, Severity severity, const Location* where,
                  std::string_view message);
void report(const char* rule, Severity severity, const Location* where, std::string_view message);

extern thread_local u64 faulting_instruction;  // Set by the signal handler.

// Ends the program, which cannot be simulated further.
[[noreturn]] void stop_program();
[[noreturn]] void unsupported(std::string_view what, const Location* where = nullptr);

}  // namespace sim
