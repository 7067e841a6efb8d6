#include "threads.h"

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <cstring>
#include <memory>
#include <thread>

#include "calls.h"
#include "process.h"
#include "trace.h"

namespace sim {
namespace {

struct Knowledge {
  Clock clock;
  std::atomic<bool> has_news = true;
  std::atomic<u64> heard = 0;
};

// Which thread met which is not followed. That can hide a fault, and never invents one.
struct Told {
  Clock clock;
};
std::atomic<u64> times_told = 0;
std::atomic<bool> has_threads = false;

thread_local u32 own_number = 0;
thread_local Knowledge* own_knowledge = nullptr;
thread_local Callback* own_callback = nullptr;

Knowledge& knowledge() { return own_knowledge ? *own_knowledge : forever<Knowledge>(); }

struct Start {
  void* (*function)(void*);
  void* argument;
  u32 number = 0;
  Knowledge* knowledge = nullptr;  // Null for the simulator's own threads.
};

void* run_numbered(void* pointer) {
  Start start = *std::unique_ptr<Start>(static_cast<Start*>(pointer));
  own_number = start.number;
  own_knowledge = start.knowledge;
  set_in_runtime(!start.knowledge);
  static thread_local struct Farewell {
    ~Farewell() {
      if (!is_in_runtime()) tell_other_threads();
    }
  } farewell;
  return start.function(start.argument);
}

// The threads of a pool, such as OpenMP's, meet in code that is not watched. So may any
// thread of a program that was built by its own build, in part with another compiler.
bool may_meet_unseen(void* (*function)(void*)) {
  if (sim_own_conditions) return true;
  Dl_info its, ours;
  return dladdr(reinterpret_cast<void*>(function), &its) &&
         dladdr(reinterpret_cast<void*>(run_numbered), &ours) && its.dli_fbase != ours.dli_fbase &&
         !strstr(its.dli_fname, "libstdc++");
}

Knowledge* knowledge_for(void* (*function)(void*)) {
  RuntimeLock lock;
  has_threads = true;
  return may_meet_unseen(function) && !own_callback ? &knowledge() : new Knowledge{host_clock()};
}

}  // namespace

u32 host_thread_number() { return own_number; }

bool has_other_threads() { return has_threads; }

Clock& host_clock() {
  knowledge().has_news = true;
  return knowledge().clock;
}

void tell_other_threads() {
  if (!has_threads || !knowledge().has_news) return;
  RuntimeLock lock;
  knowledge().has_news = false;
  if (own_callback) own_callback->on_meeting();
  if (forever<Told>().clock.covers(knowledge().clock)) return;
  forever<Told>().clock.join(knowledge().clock);
  times_told++;
}

void hear_other_threads() {
  if (own_callback) tell_other_threads();
  if (knowledge().heard == times_told) return;
  RuntimeLock lock;
  knowledge().heard = u64(times_told);
  knowledge().clock.join(forever<Told>().clock);
  if (own_callback) imply(own_callback->moment, knowledge().clock);
}

Callback* running_callback() { return own_callback; }

void start_callback(Callback callback, Clock clock, std::function<void()> body,
                    std::function<void()> finish) {
  has_threads = true;
  std::thread([=]() mutable {
    Knowledge known{clock};
    own_knowledge = &known;
    own_callback = &callback;
    set_in_runtime(false);
    body();
    set_in_runtime(true);
    own_callback = nullptr;
    finish();
    own_knowledge = nullptr;
  }).detach();
}

}  // namespace sim

// std::thread and OpenMP come through here too.
extern "C" [[gnu::weak]] int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                                            void* (*function)(void*), void* argument) noexcept {
  using namespace sim;
  static auto* real = reinterpret_cast<decltype(&pthread_create)>(in_c_library("pthread_create"));
  static std::atomic<u32> count;
  auto* start = new Start{function, argument};
  if (!is_in_runtime()) start->number = ++count, start->knowledge = knowledge_for(function);
  if (start->number == 1) Event("threads").write();
  int error = real(thread, attributes, run_numbered, start);
  if (error) delete start;
  return error;
}
