#include "later_processes.h"

#include <pthread.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>
#include <utility>

#include "config.h"
#include "process.h"
#include "trace.h"

namespace sim {
namespace {

pid_t first = 0;
u64 forks = 0;

struct Name : std::string {};  // Of this process's folder, which sorts the same in each run.
struct RunFolder : std::string {};

// Processes with one command line are told apart by when they start.
std::string make_folder(const std::string& name) {
  for (u64 number = 0;; number++) {
    forever<Name>().assign(format("%s-%06lu", name.c_str(), number));
    std::string folder = forever<RunFolder>() + "/" + forever<Name>();
    if (!mkdir(folder.c_str(), 0700) || errno != EEXIST) return folder;
  }
}

// The child has its parent's kernels, under the same numbers.
void enter_forked_child() {
  std::ifstream parents(config().folder + "/events");
  const_cast<Config&>(config()).folder =
      make_folder(format("%s.%06lu", forever<Name>().c_str(), std::exchange(forks, 0)));
  continue_trace_of("");
  std::ofstream own(config().folder + "/events", std::ios::app);
  for (std::string line; std::getline(parents, line);)
    if (line.starts_with(R"({"event":"kernels")") || line.starts_with(R"({"event":"recorded")"))
      own << line << '\n';
}

}  // namespace

std::string claim_trace_folder(const std::string& run_folder) {
  forever<RunFolder>().assign(run_folder);
  forever<Name>().assign("later");
  pthread_atfork([] { forks++; }, nullptr, enter_forked_child);
  const std::string link = run_folder + "/first";
  first = syscall(SYS_getpid);
  if (!symlink(std::to_string(first).c_str(), link.c_str()) || errno != EEXIST) return run_folder;
  char text[16] = {};
  if (readlink(link.c_str(), text, sizeof text - 1) > 0) first = atoi(text);
  // The program's own path differs between an original and its port.
  std::ifstream command("/proc/self/cmdline");
  std::string word, arguments;
  for (std::getline(command, word, '\0'); std::getline(command, word, '\0');)
    arguments += word + ' ';
  return make_folder(format("later-%016lx", std::hash<std::string>()(arguments)));
}

pid_t first_of_run() { return first; }

}  // namespace sim
