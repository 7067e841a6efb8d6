// The retargeter turns a program's device bitcode into one object file for this CPU.
// main.cpp lists its steps in order.
#pragma once

#include "../services.h"
#include "llvm.h"

namespace retarget {

using namespace llvm;

struct Options {
  std::vector<std::string> inputs, units;
  std::vector<std::string> system_folders;  // Code from these is not the user's.
  std::string library, output;
  unsigned wave_size = 32;
  uint64_t most_optimised_at_once = 0;  // Instructions. See tiers.cpp.
  bool is_nvidia = false, has_fnuz_fp8 = false, flushes_matrix_denormals = false, record = false;
  // Each of these needs those before it.
  bool checks_bounds = false, checks = false, checks_all = false;

  bool is_system_file(StringRef file) const {
    return any_of(system_folders, [&](StringRef folder) { return file.starts_with(folder); });
  }
};

struct PointerArgument {
  unsigned argument;
  uint64_t offset;
  std::string name, element_type;
  bool is_const;
};

struct SharedVariable {
  std::string name;
  uint64_t offset, size;
};

// The code from a kernel's start, or from a site, to the next sites, in the forms of sim::Code.
struct Region {
  Function *code = nullptr, *proof = nullptr, *inspector = nullptr, *unchecked = nullptr;
  Function *chain = nullptr, *plain = nullptr;
  GlobalVariable* row = nullptr;  // Its sim::Code.
  uint32_t kernel = 0, next = 0, after_chain = 0;
  std::vector<sim::ScreenedAccess> accesses = {};
  bool is_librarys = false, needs_checkers = false;
};

// `name` is unique in the module. `symbol` and `unit` are what host code registers.
struct Symbol {
  std::string name, symbol, display_name;
  unsigned unit = 0;
};

struct Kernel : Symbol {
  std::string file;
  unsigned line = 1, max_threads = sim::kMaxLanes;
  std::vector<PointerArgument> pointers;
  std::vector<sim::Argument> arguments;
  std::vector<SharedVariable> shared_variables;
  uint64_t argument_bytes = 0, shared_bytes = 0, dynamic_shared_offset = 0, frame_bytes = 0,
           origins_offset = 0;
  bool has_sites = false, needs_fibers = false, has_atomics = false, has_signals = false,
       has_polls = false, uses_heap = false, writes_anywhere = false, writes_symbols = false;
  SmallVector<uint64_t, 0> written_arguments;
  Function* body = nullptr;  // The kernel with its arguments loaded and its calls inlined.
  Region start;
  GlobalVariable* upgrade = nullptr;
};

struct Variable : Symbol {
  std::string element_type;
  bool is_managed = false;
};

struct Site {
  sim::Op op;
  Constant* where;
  CallInst* call;
  Region resume = {};
  uint32_t skip_bit = 0;
};

struct AccessPoint {
  Constant* where;
  sim::Access kind;
  uint64_t size, alignment, shared_variable;
  bool is_volatile, is_copy, is_bit_field, is_test, is_followed, is_uncontested_in_shared,
      is_recorded;
};

struct MarkedLine {
  std::string file;
  unsigned line, mark;
};

struct MemoryUse {
  Value* pointer;
  unsigned operand;  // Which of the instruction's the pointer is.
  Value* size;
  sim::Access access;
  Type* type = nullptr;     // Null for a copy or a fill.
  Value* stored = nullptr;  // What a plain store writes.

  bool reads() const { return access != sim::Access::Write && access != sim::Access::AtomicWrite; }
  bool writes() const { return access != sim::Access::Read && access != sim::Access::AtomicRead; }
};

struct Program {
  Options options;
  LLVMContext context;
  std::unique_ptr<Module> module;
  std::vector<Kernel> kernels;
  std::vector<Variable> variables;
  std::vector<Site> sites;
  std::vector<AccessPoint> access_points;
  std::vector<Constant*> branches;  // Their places.
  std::vector<GlobalVariable*> own_data;
  std::vector<MarkedLine> lines;
  unsigned marks = 0;
  uint64_t instructions = 0;  // Once the kernels are split.
  DenseSet<const Instruction*> uncontested_in_shared;
  std::vector<std::pair<std::string, unsigned>> kept_registers;  // With their widths.
  StringMap<WeakVH> strings;
  std::map<std::tuple<std::string, unsigned, unsigned, std::string, bool>, Constant*> locations;
};

constexpr unsigned kSharedSpace = 3;  // On both vendors.
// Shared variables keep this section once address spaces are gone.
constexpr StringLiteral kSharedSection = "sim.shared";

// load.cpp
[[noreturn]] void fail(const Twine& message);
void load_units(Program& program);
std::unique_ptr<Module> load_library(Program& program);
// source_types.cpp
void describe_arguments(Function& function, Kernel& kernel);
std::string describe_variable(GlobalVariable& variable);
// coverage.cpp
void mark_lines(Program& program);
bool is_line_mark(const Instruction& instruction);
// unset_locals.cpp
void watch_unset_locals(Program& program);
// flatten.cpp
void flatten(Program& program, const Module& library);
// arithmetic.cpp
void define_arithmetic(Program& program);
void fuse_multiply_adds(Program& program);
void expand_narrow_atomics(Program& program);
// operations.cpp
void link_operations(Program& program, std::unique_ptr<Module> library);
// nvvm.cpp
std::optional<std::string> nvvm_as_ptx(StringRef name, FunctionType* type);
// entries.cpp
void add_entries(Program& program);
// inlining.cpp
void mark_for_inlining(Program& program);
// private_arrays.cpp
void note_private_accesses(const Options& options, Function& function);
void settle_private_notes(Program& program);
// writes.cpp
void find_writes(Program& program);
// shared_memory.cpp
void place_shared_memory(Program& program);
bool is_shared(const Value* pointer);
// sites.cpp
void place_sites(Program& program);
// skips.cpp
void mark_skipped_barriers(Program& program);
// instrument.cpp
void list_own_data(Program& program);
void instrument(Program& program);
void separate_variables(Program& program);
SmallVector<MemoryUse, 2> uses_of(Instruction& instruction);
// split.cpp
void split_kernels(Program& program);
std::vector<Region*> all_regions(Program& program);
// checks.cpp
void make_forms(Program& program);
// shuffle_chains.cpp
void chain_shuffles(Program& program);
// rows.cpp
void loop_over_rows(Program& program);
// tables.cpp
Constant* string_constant(Program& program, StringRef text);
inline bool is_support_header(StringRef file) { return file.contains("cuda_compat/"); }
GlobalVariable* constant_data(Program& program, Constant* value, StringRef name = "");
bool is_users(const Options& options, const DILocation& place);
Constant* location_of(Program& program, const Instruction& instruction);
void write_tables(Program& program);
// emit.cpp
std::string& cpu_features();
// Whether this CPU has AVX-512, whose masked accesses cost no more than plain ones.
bool has_fast_masks();
void target_this_cpu(Module& module);
void run_passes(Program& program, StringRef pipeline);
void emit_object(Program& program, bool optimises);

// calls.cpp
CallInst* call(IRBuilder<>& builder, StringRef name, Type* result, ArrayRef<Value*> arguments = {});
// One of the per-lane or per-block values of services.h, such as sim_lane.
CallInst* context(IRBuilder<>& builder, StringRef name);
bool is_context(StringRef name);
bool is_call_to(const Value* value, StringRef name);
std::vector<CallInst*> calls_to(Module& module, StringRef name);
// Whether `pointer` leads into the simulator's own data, a constant, or a lane's private memory.
bool is_hidden_memory(const Value* pointer);
// Where among the kernel's arguments `value` was loaded from, if it was.
std::optional<uint64_t> argument_offset(const Value* value);
// `root` and the functions that it may call.
SetVector<Function*> reachable_from(Function& root);

}  // namespace retarget
