#include "modules.h"

#include <algorithm>
#include <map>

#include "memory.h"
#include "process.h"
#include "trace.h"

sim::Module sim_module;

namespace sim {
namespace {

constexpr u64 kLastWriter = (1 << kWriterBits) - 1;

struct Place {
  const Module* module;
  u16 writer;
};

struct Modules {
  std::vector<const Module*> all;
  const Module* running = nullptr;
  std::map<const Kernel*, Place> places;
  std::map<std::string, u16> library_calls;
  std::vector<const Kernel*> by_writer = std::vector<const Kernel*>(kFirstKernelWriter);
};
Modules& known() { return forever<Modules>(); }

u16 add_writer(const Kernel* kernel) {
  known().by_writer.push_back(kernel);
  return std::min(known().by_writer.size() - 1, kLastWriter);
}

void adopt_variables(const Module& module) {
  for (const Variable& variable : module.variables) {
    if (u64(variable.address) >= kShadowedBytes)
      unsupported("a library with device variables that was loaded away from its own address");
    adopt(variable.address, variable.size, Space::Symbol).tags[0] = {variable.name,
                                                                     variable.element_type};
    mark_written(variable.address, variable.size, kHostWriter);
  }
}

}  // namespace

void sim_add_module(const Module* module) {
  known().all.push_back(module);
  std::string names, files;
  for (const Kernel& kernel : module->kernels) {
    known().places[&kernel] = {module, add_writer(&kernel)};
    names += (names.empty() ? "" : ",") + quoted(kernel.name);
    files += (files.empty() ? "" : ",") + quoted(kernel.where->file);
  }
  Event("kernels").json("names", "[" + names + "]").json("files", "[" + files + "]").write();
  note_binary(*module);
  adopt_variables(*module);
}

const std::vector<const Module*>& modules() { return known().all; }

void enter_module(const Kernel& kernel) {
  sim_module = *(known().running = known().places.at(&kernel).module);
}

const Module* running_module() { return known().running; }

u64 points_and_sites_before() {
  u64 count = 0;
  for (auto module = modules().begin(); *module != running_module(); ++module)
    count += (*module)->access_points.size + (*module)->sites.size;
  return count;
}

u16 writer_of(const Kernel& kernel) { return known().places.at(&kernel).writer; }

u16 writer_of_library_call(const std::string& name) {
  auto [entry, is_new] = known().library_calls.try_emplace(name);
  if (is_new) {
    entry->second = add_writer(nullptr);
    Event("kernels").json("names", "[" + quoted(name) + "]").json("files", "[null]").write();
  }
  return entry->second;
}

const Kernel* kernel_of(u16 writer) {
  return writer < known().by_writer.size() ? known().by_writer[writer] : nullptr;
}

}  // namespace sim
