// The calls that device code makes into the host runtime.
#pragma once

#include "abi.h"

namespace sim {

enum class Rounding : u32 { Nearest, Zero, Down, Up, Away, Odd };
enum class Arithmetic : u32 { Add, Multiply, Divide, Fma, Sqrt };

// A binary floating-point format of at most 32 bits.
struct FloatFormat {
  u8 exponent_bits, fraction_bits;
  short bias;
  enum Specials : u8 {
    kIeee,
    kOneNan,          // No infinity; all ones is NaN (OCP's e4m3).
    kNegativeZeroNan  // No infinity and no negative zero (AMD's "fnuz" fp8).
  } specials;
};
constexpr FloatFormat kHalf{5, 10, 15, FloatFormat::kIeee};
constexpr FloatFormat kBfloat{8, 7, 127, FloatFormat::kIeee};
constexpr FloatFormat kTf32{8, 10, 127, FloatFormat::kIeee};
constexpr FloatFormat kSingle{8, 23, 127, FloatFormat::kIeee};
constexpr FloatFormat kE4m3{4, 3, 7, FloatFormat::kOneNan};
constexpr FloatFormat kE5m2{5, 2, 15, FloatFormat::kIeee};

// The answer to an access that was shown to the checkers.
struct Checked {
  const char* address;  // The one to use: scratch memory takes the place of a bad one.
  Origin origin;        // Of what is read.
  u32 undefined_bytes;  // One bit for each of the first 32.
};

// What an undefined value has come to.
enum class Sink : u32 { Branch, Address, Unknown };

// The least and the greatest of some values, and all the bits that any of them has.
struct Spread {
  i64 least, greatest, bits;
};

extern "C" {
// Within a region these become its parameters. Other functions call them.
[[gnu::const]] const BlockInfo* sim_info();
[[gnu::const]] const char* sim_arguments();
[[gnu::const]] char* sim_shared();
[[gnu::const]] Exchange* sim_exchange();
[[gnu::const]] u32 sim_lane();
[[gnu::const]] u32 sim_x();
[[gnu::const]] u32 sim_y();
[[gnu::const]] u32 sim_z();
void sim_enter_lane(u32 lane, u32 x, u32 y, u32 z);
void sim_suspend(u32 site);  // A site in a kernel that runs as fibers.
void sim_spend(u64 effort);  // Of plain code. See Upgrade in abi.h.

[[noreturn]] void sim_trap(const Location* where, u32 lane);
[[noreturn]] void sim_missing_return(const Location* where, u32 lane);
[[noreturn]] void sim_assert_failed(const Location* where, u32 lane, const char* condition,
                                    const char* file, u32 line, const char* function);
[[noreturn]] void sim_unsupported(const Location* where, const char* what);

i32 sim_vprintf(u32 lane, const char* format, const char* arguments);
u64 sim_print_begin(bool to_stderr);
void sim_print_append(u64 message, u64 piece);
void sim_print_end(u32 lane, u64 message);

void* sim_malloc(u64 size);
void sim_free(void* pointer);
u64 sim_clock();
bool sim_is_global(const void* pointer);

[[gnu::const]] double sim_decode_float(u32 bits, FloatFormat format);
[[gnu::const]] u32 sim_encode_float(double value, FloatFormat format, Rounding rounding,
                                    bool saturate);
[[gnu::const]] double sim_round(Arithmetic operation, Rounding rounding, double a, double b,
                                double c);
[[gnu::const]] double sim_integer_to_double(u64 magnitude, bool negative, Rounding rounding);

// Recording and checking.
void sim_record_copy(void* destination, const void* source, u64 size);
Checked sim_access(u32 point, u32 lane, const char* address, u64 size, const char* stored);
// Whether these bytes are all in bounds for the point. Its window then holds them. Never in a
// sampled block, whose windows only the checkers open.
bool sim_open_window(u32 point, const char* start, const char* end, bool looks_ahead);
void sim_spread(const char* values, u32 bytes_each, u32 count, Spread* spread);
void sim_private_overrun(const Location* where, u32 lane, i64 offset, i64 size, i64 capacity,
                         u32 is_part);
void sim_store_undefined(const char* address, u64 size, Origin origin);
void sim_copy_undefined(const char* to, const char* from, u64 size, Origin origin);
u64 sim_read_unset(const Location* where);  // Gives the bits that the variable seems to hold.
void sim_use_undefined(Sink sink, const Location* where, Origin origin);
void sim_fence();
void sim_divided_by_zero(const Location* where, u32 lane);
}

}  // namespace sim
