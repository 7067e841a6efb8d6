#include "config.h"

#include <malloc.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>

#include "conditions.h"
#include "later_processes.h"
#include "process.h"
#include "trace.h"

namespace sim {
namespace {

using Values = std::map<std::string, std::string>;

u64 number(Values& values, const std::string& key) {
  return strtoul(values[key].c_str(), nullptr, 10);
}

#define SIM_READ(object, prefix, field) object.field = number(values, prefix + #field)

Device read_device(Values& values, const std::string& prefix) {
  Device device;
  device.arch = values[prefix + "arch"];
  device.product = values[prefix + "product"];
  SIM_READ(device, prefix, is_nvidia);
  SIM_READ(device, prefix, wave_size);
  SIM_READ(device, prefix, shared_bytes);
  SIM_READ(device, prefix, default_shared_bytes);
  SIM_READ(device, prefix, multiprocessors);
  SIM_READ(device, prefix, major);
  SIM_READ(device, prefix, minor);
  SIM_READ(device, prefix, threads_per_multiprocessor);
  SIM_READ(device, prefix, has_textures);
  return device;
}

Config* read_config() {
  const char* folder = getenv("WORKBENCH_SIMULATION");
  FILE* file = nullptr;
  if (folder)
    file = fopen((std::string(folder) + "/conditions").c_str(), "r");
  else if (sim_own_conditions)
    file = fmemopen(const_cast<char*>(sim_own_conditions), strlen(sim_own_conditions), "r");
  if (!file) {
    fputs("This program was built for the simulator. Start it with `workbench run`.\n", stderr);
    _exit(2);
  }
  Values& values = forever<Values>();
  for (char key[64], value[4096]; fscanf(file, " %63[^=]=%4095[^\n]", key, value) == 2;)
    values[key] = value;
  fclose(file);
  auto* read = new Config{};
  read->folder = !folder ? "" : sim_own_conditions ? folder : claim_trace_folder(folder);
  if (folder && sim_own_conditions) {
    if (!strstr(sim_own_conditions, ("device.arch=" + values["device.arch"] + "\n").c_str())) {
      fprintf(stderr, "This program was not built for %s.\n", values["device.arch"].c_str());
      _exit(2);
    }
    read->folder = start_traced_process(folder, {number(values, "time_limit_milliseconds"),
                                                 number(values, "progress_renews_limit") != 0});
  }
  read->device = read_device(values, "device.");
  read->reported = read_device(values, "reported.");
  const std::string top;
  SIM_READ((*read), top, memory_bytes);
  SIM_READ((*read), top, threads);
  SIM_READ((*read), top, devices);
  SIM_READ((*read), top, record);
  SIM_READ((*read), top, keep_results);
  SIM_READ((*read), top, checks);
  SIM_READ((*read), top, checks_all);
  SIM_READ((*read), top, can_repeat);
  SIM_READ((*read), top, counts_idle_lanes);
  SIM_READ((*read), top, fresh_bytes);
  SIM_READ((*read), top, holds_work);
  SIM_READ((*read), top, pinned);
  SIM_READ((*read), top, clock_scale);
  SIM_READ((*read), top, reverse_order);
  SIM_READ((*read), top, watch_launches);
  SIM_READ((*read), top, watch_lanes);
  return read;
}

[[gnu::constructor(101)]] void set_up_process() {
  if (!sim_own_conditions) prctl(PR_SET_PDEATHSIG, SIGKILL);
  setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);  // Output shows as it is made, and survives a crash.
  // Keeps the heap at low addresses, which have a shadow, for memory that the program registers.
  if (config().record) mallopt(M_MMAP_MAX, 0);
  // malloc fills its blocks with the inverse of this byte.
  if (config().pinned) mallopt(M_PERTURB, 0xff);
}

}  // namespace

const Config& config() {
  static const Config* only = read_config();
  return *only;
}

void read_config_again() { const_cast<Config&>(config()) = *read_config(); }

const std::string& condition(const char* key) { return config(), forever<Values>()[key]; }

const Device& properties() {
  [[maybe_unused]] static bool noted = (Event("properties").write(), true);
  return config().reported;
}

}  // namespace sim
