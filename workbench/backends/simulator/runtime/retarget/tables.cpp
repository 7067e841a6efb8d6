// Writes the tables of abi.h, through which the runtime finds kernels, variables and sites.
#include <llvm/Support/Path.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "program.h"

namespace retarget {
namespace {

using Row = std::vector<Constant*>;

Constant* number(Program& program, uint64_t value) {
  return ConstantInt::get(Type::getInt64Ty(program.context), value);
}

Constant* or_null(Program& program, Constant* pointer) {
  return pointer ? pointer : ConstantPointerNull::get(PointerType::getUnqual(program.context));
}

GlobalVariable* fields(Program& program, const Row& row) {
  return constant_data(program, ConstantStruct::getAnon(program.context, row));
}

// Appends a Table<Struct> with one row for each item.
template <typename Struct, typename Items, typename RowOf>
void append_table(Program& program, Row& outer, Items& items, RowOf row_of) {
  Row all;
  for (auto& item : items) append_range(all, Row(row_of(item)));
  if (all.size() * 8 != items.size() * sizeof(Struct)) fail("a table does not match abi.h");
  outer.push_back(fields(program, all));
  outer.push_back(number(program, items.size()));
}

Constant* location(Program& program, const std::string& file, unsigned line, unsigned column,
                   const std::string& inside, bool is_in_library = false) {
  bool is_users = !file.empty() && !program.options.is_system_file(file);
  Constant*& known = program.locations[{file, line, column, inside, is_in_library}];
  if (!known)
    known = fields(program, {string_constant(program, file), number(program, line),
                             number(program, column), string_constant(program, inside),
                             number(program, is_in_library), number(program, is_users)});
  return known;
}

Constant* code_of(Program& program, Region& region) {
  auto n = [&](uint64_t value) { return number(program, value); };
  Row row;
  for (Function* form :
       {region.proof, region.code, region.inspector, region.unchecked, region.chain})
    row.push_back(or_null(program, form));
  row.push_back(n(region.after_chain));
  row.push_back(n(region.next));
  row.push_back(n(region.needs_checkers));
  append_table<sim::ScreenedAccess>(program, row, region.accesses, [&](sim::ScreenedAccess access) {
    return Row{n(access.point), n(access.row), n(access.offset), n(access.size),
               n(uint64_t(access.claim))};
  });
  return region.row = fields(program, row);
}

Row kernel_row(Program& program, Kernel& kernel) {
  auto n = [&](uint64_t value) { return number(program, value); };
  auto text = [&](StringRef value) { return string_constant(program, value); };
  kernel.upgrade = fields(program, Row(sizeof(sim::Upgrade) / 8, n(0)));
  kernel.upgrade->setConstant(false);
  Row row = {text(kernel.symbol),
             n(kernel.unit),
             text(kernel.display_name),
             location(program, kernel.file, kernel.line, 1, ""),
             code_of(program, kernel.start),
             kernel.upgrade,
             n(kernel.has_sites),
             n(kernel.needs_fibers),
             n(kernel.has_atomics),
             n(kernel.has_signals),
             n(kernel.has_polls),
             n(kernel.uses_heap),
             n(kernel.frame_bytes),
             n(kernel.origins_offset),
             n(kernel.shared_bytes),
             n(kernel.dynamic_shared_offset),
             n(kernel.max_threads),
             n(kernel.argument_bytes)};
  append_table<sim::Argument>(program, row, kernel.arguments, [&](sim::Argument argument) {
    return Row{n(argument.offset), n(argument.size)};
  });
  append_table<sim::PointerArgument>(
      program, row, kernel.pointers, [&](const PointerArgument& pointer) {
        return Row{n(kernel.arguments[pointer.argument].offset + pointer.offset),
                   text(pointer.name), text(pointer.element_type), n(pointer.is_const)};
      });
  append_table<sim::SharedVariable>(
      program, row, kernel.shared_variables, [&](const SharedVariable& variable) {
        return Row{text(variable.name), n(variable.offset), n(variable.size)};
      });
  append_range(row, Row{n(kernel.writes_anywhere), n(kernel.writes_symbols)});
  append_table<uint64_t>(program, row, kernel.written_arguments,
                         [&](uint64_t offset) { return Row{n(offset)}; });
  return row;
}

Row variable_row(Program& program, const Variable& variable) {
  Module& module = *program.module;
  GlobalVariable* global = module.getNamedGlobal(variable.name);
  return {string_constant(program, variable.symbol),
          number(program, variable.unit),
          string_constant(program, variable.display_name),
          global,
          number(program, module.getDataLayout().getTypeAllocSize(global->getValueType())),
          string_constant(program, variable.element_type),
          or_null(program, module.getNamedGlobal(variable.name + ".slot"))};
}

// After the runtime's own constructors, and before those of the program.
void add_at_load(Program& program, Constant* table) {
  Module& module = *program.module;
  Type* nothing = Type::getVoidTy(program.context);
  Function* add = Function::Create(FunctionType::get(nothing, false), GlobalValue::InternalLinkage,
                                   "add_module", module);
  IRBuilder<> builder(BasicBlock::Create(program.context, "", add));
  builder.CreateCall(module.getOrInsertFunction("sim_add_module", nothing, table->getType()),
                     table);
  builder.CreateRetVoid();
  auto* entry =
      new GlobalVariable(module, add->getType(), false, GlobalValue::InternalLinkage, add, "start");
  entry->setSection(".init_array.00150");
  appendToUsed(module, entry);
}

}  // namespace

Constant* string_constant(Program& program, StringRef text) {
  WeakVH& known = program.strings[text];
  if (!known) known = constant_data(program, ConstantDataArray::getString(program.context, text));
  return cast<Constant>(known);
}

GlobalVariable* constant_data(Program& program, Constant* value, StringRef name) {
  return new GlobalVariable(*program.module, value->getType(), true, GlobalValue::PrivateLinkage,
                            value, name);
}

bool is_users(const Options& options, const DILocation& place) {
  StringRef file = place.getFilename();
  return place.getLine() && !is_support_header(file) && !options.is_system_file(file);
}

Constant* location_of(Program& program, const Instruction& instruction) {
  const DILocation* innermost = instruction.getDebugLoc().get();
  if (!innermost) return location(program, "", 1, 1, "");
  const DILocation* place = innermost;
  static const Regex kLibraries("/(cub|thrust|rocprim|hipcub|cooperative_groups)/");
  bool is_in_library = false;
  for (; !is_users(program.options, *place); place = place->getInlinedAt()) {
    is_in_library |= kLibraries.match(place->getFilename());
    if (!place->getInlinedAt()) break;
  }
  StringRef inside = place == innermost ? "" : sys::path::filename(innermost->getFilename());
  return location(program, place->getFilename().str(), std::max(place->getLine(), 1u),
                  std::max(place->getColumn(), 1u), inside.str(), is_in_library);
}

void write_tables(Program& program) {
  Row row;
  append_table<const char*>(program, row, program.options.units,
                            [&](StringRef unit) { return Row{string_constant(program, unit)}; });
  append_table<sim::Kernel>(program, row, program.kernels,
                            [&](Kernel& kernel) { return kernel_row(program, kernel); });
  append_table<sim::Variable>(program, row, program.variables, [&](const Variable& variable) {
    return variable_row(program, variable);
  });
  append_table<sim::Site>(program, row, program.sites, [&](Site& site) {
    return Row{code_of(program, site.resume), number(program, uint64_t(site.op)), site.where,
               number(program, site.skip_bit)};
  });
  uint64_t next_point = 0;
  auto n = [&](uint64_t value) { return number(program, value); };
  append_table<sim::AccessPoint>(
      program, row, program.access_points, [&](const AccessPoint& point) {
        return Row{n(next_point++),      point.where,          n(uint64_t(point.kind)),
                   n(point.size),        n(point.alignment),   n(point.shared_variable),
                   n(point.is_volatile), n(point.is_copy),     n(point.is_bit_field),
                   n(point.is_test),     n(point.is_followed), n(point.is_uncontested_in_shared)};
      });
  append_table<sim::OwnData>(program, row, program.own_data, [&](GlobalVariable* data) {
    return Row{data, n(data->getDataLayout().getTypeAllocSize(data->getValueType()))};
  });
  append_table<sim::MarkedLine>(program, row, program.lines, [&](const MarkedLine& line) {
    return Row{string_constant(program, line.file), n(line.line), n(line.mark)};
  });
  row.push_back(n(program.marks));
  // Device symbols have the same names as the host's handles for them, so all are hidden.
  for (GlobalVariable& global : program.module->globals()) {
    if (global.isDeclaration() && !global.use_empty())
      fail("undefined device symbol: " + demangle(global.getName()) +
           "; name the file that defines it too");
    if (!global.isDeclaration()) global.setLinkage(GlobalValue::InternalLinkage);
  }
  add_at_load(program, fields(program, row));
}

}  // namespace retarget
