#include "threads.h"

#include <pthread.h>

#include <atomic>

#include "process.h"
#include "streams.h"
#include "trace.h"

namespace sim {
namespace {

thread_local u32 own_number = 0;

struct Start {
  void* (*function)(void*);
  void* argument;
  u32 number;
};

void* run_numbered(void* pointer) {
  Start start = *std::unique_ptr<Start>(static_cast<Start*>(pointer));
  own_number = start.number;
  return start.function(start.argument);
}

}  // namespace

u32 host_thread_number() { return own_number; }

}  // namespace sim

// std::thread and OpenMP come through here too.
extern "C" [[gnu::weak]] int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                                            void* (*function)(void*), void* argument) noexcept {
  using namespace sim;
  static auto* real = reinterpret_cast<decltype(&pthread_create)>(in_c_library("pthread_create"));
  static std::atomic<u32> count;
  if (is_in_api_call()) return real(thread, attributes, function, argument);
  auto* start = new Start{function, argument, ++count};
  if (start->number == 1) Event("threads").write();
  int error = real(thread, attributes, run_numbered, start);
  if (error) delete start;
  return error;
}
