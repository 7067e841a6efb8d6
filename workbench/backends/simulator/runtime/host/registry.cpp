// Ties the handles that host code uses to the kernels and variables of the device code.
#include <algorithm>
#include <cstring>
#include <ranges>

#include "../checkers/host_accesses.h"
#include "launch.h"
#include "trace.h"

namespace sim {
namespace {

struct Registry {
  std::map<const void*, const Kernel*> kernels;
  std::map<const void*, void*> variables;
};

// Static symbols of different files may share a name. Templates exist once for all files.
template <typename Row>
const Row* find_row(Table<Row> Module::* table, const char* unit, const std::string& symbol) {
  // With relocatable device code, which only one of a file's passes may have, they get a suffix.
  auto stem = [](std::string_view name) {
    return name.substr(0, std::min(name.find("__static__"), name.find("__intern__")));
  };
  auto is_unit = [&](const char* own) { return !strncmp(unit, own, strlen(own)); };
  // A file may be in several modules. The last that was loaded is the one that registers now.
  for (const Module* module : modules() | std::views::reverse) {
    if (std::ranges::none_of(module->units, is_unit)) continue;
    const Row* found = nullptr;
    for (const Row& row : module->*table)
      if (stem(symbol) == stem(row.symbol) && (!found || is_unit(module->units.rows[row.unit])))
        found = &row;
    return found;
  }
  unsupported("device code that was linked without the settings of `workbench env --runner sim`");
}

void make_managed(const Variable& variable, void* handle, void* place) {
  Allocation& allocation = adopt(place, variable.size, Space::Managed);
  allocation.tags[0] = {variable.name, variable.element_type};
  show_to_host(allocation);
  forever<Registry>().variables[handle] = forever<Registry>().variables[place] = place;
}

}  // namespace

void register_kernel(const char* unit, const void* handle, const char* symbol) {
  if (const Kernel* kernel = find_row(&Module::kernels, unit, symbol))
    forever<Registry>().kernels[handle] = kernel;
}

void register_variable(const char* unit, void* handle, const char* symbol) {
  const Variable* variable = find_row(&Module::variables, unit, symbol);
  if (!variable) return;
  forever<Registry>().variables[handle] = variable->address;
  if (variable->managed_slot) {
    *variable->managed_slot = memcpy(handle, variable->address, variable->size);
    make_managed(*variable, handle, handle);
  }
}

// In HIP both sides reach a managed variable through a pointer.
void register_managed_variable(const char* unit, void** handle, const void* initial,
                               const char* symbol, u64 size) {
  const Variable* pointer = find_row(&Module::variables, unit, symbol);
  const Variable* data = find_row(&Module::variables, unit, std::string(symbol) + ".managed");
  *handle = const_cast<void*>(initial);
  if (!pointer || !data || data->size != size) return;
  *static_cast<void**>(pointer->address) = *handle;
  make_managed(*data, handle, *handle);
  find_allocation(*handle)->tags[0].name = pointer->name;
  if (*pointer->element_type)
    find_allocation(*handle)->tags[0].element_type = pointer->element_type;
}

const Kernel* find_kernel(const void* handle) {
  auto& kernels = forever<Registry>().kernels;
  auto found = kernels.find(handle);
  return found == kernels.end() ? nullptr : found->second;
}

Allocation* find_symbol(const void* handle) {
  auto& variables = forever<Registry>().variables;
  auto found = variables.find(handle);
  return found == variables.end() ? nullptr : find_allocation(found->second);
}

}  // namespace sim
