// What device code asks of the host on both vendors: printing, assertions, the heap and clocks.
#include "lanes.h"

namespace sim {

SIM_OPERATION("sim.trap", void) { sim_trap(sim_here(), sim_lane()); }
SIM_OPERATION("sim.missing_return", void) { sim_missing_return(sim_here(), sim_lane()); }
SIM_OPERATION("sim.unsupported", void, const char* what) { sim_unsupported(sim_here(), what); }
SIM_OPERATION("sim.clock", u64) { return sim_clock(); }

// Lanes meet before they print, as a warp prints one statement for all its lanes.
SIM_OPERATION("vprintf", i32, const char* format, const char* arguments) {
  sim_meet(Op::Join);
  return sim_vprintf(sim_lane(), format, arguments);
}
SIM_OPERATION("__assertfail", void, const char* condition, const char* file, u32 line,
              const char* function, u64) {
  sim_assert_failed(sim_here(), sim_lane(), condition, file, line, function);
}
SIM_OPERATION("malloc", void*, u64 size) { return sim_malloc(size); }
SIM_OPERATION("free", void, void* pointer) { sim_free(pointer); }

SIM_OPERATION("__assert_fail", void, const char* condition, const char* file, u32 line,
              const char* function) {
  sim_assert_failed(sim_here(), sim_lane(), condition, file, line, function);
}
SIM_OPERATION("__ockl_dm_alloc", void*, u64 size) { return sim_malloc(size); }
SIM_OPERATION("__ockl_dm_dealloc", void, void* pointer) { sim_free(pointer); }

SIM_OPERATION("__ockl_printf_begin", u64, u64) {
  sim_meet(Op::Join);
  return sim_print_begin(false);
}
SIM_OPERATION("__ockl_fprintf_stderr_begin", u64) { return sim_print_begin(true); }

#define SIM_APPEND(family)                                                                         \
  SIM_OPERATION(family "_append_args", u64, u64 message, u32 count, u64 a, u64 b, u64 c, u64 d,    \
                u64 e, u64 f, u64 g, u32 is_last) {                                                \
    const u64 values[] = {a, b, c, d, e, f, g};                                                    \
    for (u32 i = 0; i < count; i++) sim_print_append(message, values[i]);                          \
    if (is_last) sim_print_end(sim_lane(), message);                                               \
    return is_last ? 0 : message;                                                                  \
  }                                                                                                \
  SIM_OPERATION(family "_append_string_n", u64, u64 message, const char* text, u64, u32 is_last) { \
    sim_print_append(message, u64(text));                                                          \
    if (is_last) sim_print_end(sim_lane(), message);                                               \
    return is_last ? 0 : message;                                                                  \
  }
SIM_APPEND("__ockl_printf")
SIM_APPEND("__ockl_fprintf")

}  // namespace sim
