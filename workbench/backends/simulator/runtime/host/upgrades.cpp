#include "upgrades.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "../services.h"
#include "conditions.h"
#include "modules.h"
#include "progress.h"
#include "trace.h"

namespace sim {

constinit thread_local u64 plain_effort = 0;

namespace {

constexpr int kPollMilliseconds = 5, kPollsBetweenNews = 200;

// The optimiser reads the bitcode, and makes the file `library`.
void run_optimiser(const Kernel& kernel, std::string library) {
  const Upgrade& upgrade = *kernel.upgrade;
  int bitcode = memfd_create("bitcode", MFD_CLOEXEC);
  bool is_written = pwrite(bitcode, upgrade.bitcode.rows, upgrade.bitcode.size, 0) > 0;
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, bitcode, STDIN_FILENO);
  for (int output : {STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&files, output, "/dev/null", O_WRONLY, 0);
  std::string optimiser = condition("optimiser"), number = std::to_string(upgrade.number);
  char *words[] = {optimiser.data(), number.data(), library.data(), nullptr}, *none[] = {nullptr};
  if (pid_t child; is_written && !posix_spawn(&child, words[0], &files, nullptr, words, none))
    for (int polls = 1; !waitpid(child, nullptr, WNOHANG); polls++) {
      poll(nullptr, 0, kPollMilliseconds);
      if (polls % kPollsBetweenNews == 0)
        Progress::tell(format("optimising kernel %s, for %d s", kernel.name,
                              polls * kPollMilliseconds / 1000));
    }
  posix_spawn_file_actions_destroy(&files);
  close(bitcode);
}

// If anything fails, such as a write to the cache, the plain code goes on to the same results.
void optimise(const Kernel& kernel) {
  const Upgrade& upgrade = *kernel.upgrade;
  std::string folder = format("%s/optimised-%s", condition("cache").c_str(), upgrade.digest);
  mkdir(folder.c_str(), 0777);
  utimensat(AT_FDCWD, folder.c_str(), nullptr, 0);  // What was used last is pruned last.
  // Two libraries may hold the same code, and each needs its own imports.
  std::string path =
      format("%s/%ld-%lu.so", folder.c_str(),
             std::ranges::find(modules(), running_module()) - modules().begin(), upgrade.number);
  void* library = dlopen(path.c_str(), RTLD_NOW);
  if (!library) run_optimiser(kernel, path);
  if (!library && !(library = dlopen(path.c_str(), RTLD_NOW))) return void(dlerror());
  *static_cast<const void**>(dlsym(library, "sim_imports")) = upgrade.imports;
  reinterpret_cast<void (*)()>(dlsym(library, "sim_upgrade"))();
}

}  // namespace

void sim_spend(u64 effort) { plain_effort += effort; }

void charge_effort(const Kernel& kernel) {
  i64 effort = std::exchange(plain_effort, 0);
  i64 before = __atomic_fetch_sub(&kernel.upgrade->patience, effort, __ATOMIC_RELAXED);
  if (before > 0 && before <= effort) optimise(kernel);
}

}  // namespace sim
