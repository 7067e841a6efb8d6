// Usage: retarget JOB.json. The job's fields are those of Options.
//        retarget KERNEL OBJECT < BITCODE, with the number and the bitcode of a sim::Upgrade.
#include <llvm/Support/MemoryBuffer.h>

#include "counted.h"
#include "kernel_handles.h"
#include "lockstep.h"
#include "program.h"
#include "tiers.h"

namespace retarget {

static Options read_options(StringRef path, bool& in_lockstep, sim::MemoryModel& counted) {
  auto file = MemoryBuffer::getFile(path);
  if (!file) fail("cannot read " + path);
  Expected<json::Value> job = json::parse((*file)->getBuffer());
  if (!job) fail(toString(job.takeError()));
  Options o;
  int wave_size = 0;
  json::Path::Root root;
  json::ObjectMapper fields(*job, root);
  if (!fields || !fields.map("inputs", o.inputs) || !fields.map("units", o.units) ||
      !fields.map("system_folders", o.system_folders) || !fields.map("library", o.library) ||
      !fields.map("output", o.output) || !fields.map("wave_size", wave_size) ||
      !fields.map("is_nvidia", o.is_nvidia) || !fields.map("has_fnuz_fp8", o.has_fnuz_fp8) ||
      !fields.map("flushes_matrix_denormals", o.flushes_matrix_denormals) ||
      !fields.map("record", o.record) || !fields.map("checks_bounds", o.checks_bounds) ||
      !fields.map("checks", o.checks) || !fields.map("checks_all", o.checks_all) ||
      !fields.map("most_optimised_at_once", o.most_optimised_at_once) ||
      !fields.map("in_lockstep", in_lockstep) ||
      !fields.mapOptional("transaction_bytes", counted.transaction_bytes) ||
      !fields.mapOptional("banks", counted.banks))
    fail(toString(root.getError()));
  o.wave_size = wave_size;
  counted.is_nvidia = o.is_nvidia;
  return o;
}

static void run(Program& program, bool in_lockstep, const sim::MemoryModel& counted) {
  load_units(program);
  prepare_device_launches(program);
  std::unique_ptr<Module> library = load_library(program);
  add_counted_twins(program, *library, counted);
  mark_lines(program);
  watch_unset_locals(program);
  flatten(program, *library);
  define_arithmetic(program);
  link_operations(program, std::move(library));
  add_entries(program);

  // Until the sites are placed, only passes that leave alone which lanes run together.
  mark_for_inlining(program);
  run_passes(program,
             "globaldce,cgscc(inline,function(mem2reg,note-private,sroa,early-cse,simplifycfg)),"
             "globaldce");
  fuse_multiply_adds(program);
  run_passes(program,
             "function(instcombine<no-verify-fixpoint>,simplifycfg,loop(loop-rotate,indvars,"
             "keep-rolled,loop-unroll-full),sroa,early-cse,instcombine<no-verify-fixpoint>,"
             "simplifycfg,adce,loop-simplify),globaldce");

  list_own_data(program);
  settle_private_notes(program);
  find_writes(program);
  place_shared_memory(program);
  if (in_lockstep) join_at_shared_accesses(program);
  place_sites(program);
  mark_skipped_barriers(program);
  instrument(program);
  StripDebugInfo(*program.module);
  split_kernels(program);
  add_plain_forms(program);
  make_forms(program);
  chain_shuffles(program);
  loop_over_rows(program);
  expand_narrow_atomics(program);
  write_tables(program);
  separate_variables(program);  // The tables hold their true sizes.
  emit_object(program, defer_forms(program));
}

}  // namespace retarget

int main(int count, char** arguments) {
  retarget::Program program;
  if (count == 2) {
    bool in_lockstep = false;
    sim::MemoryModel counted{};
    program.options = retarget::read_options(arguments[1], in_lockstep, counted);
    retarget::run(program, in_lockstep, counted);
  } else if (count == 3) {
    program.options.output = arguments[2];
    retarget::load_upgrade(program, arguments[1]);
    retarget::emit_object(program, true);
  } else {
    retarget::fail("usage: retarget JOB.json, or retarget KERNEL OBJECT");
  }
  std::_Exit(0);  // Taking the module apart is slow.
}
