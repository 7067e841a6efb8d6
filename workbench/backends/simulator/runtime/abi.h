// What retargeted device code and the simulator's host runtime agree on.
//
// A kernel is cut at its sites: the places where lanes meet. The code from one site to the next
// ones is a region, compiled as a loop over lanes. A region leaves each lane's operands and next
// site in the block's Exchange; the scheduler carries the operation out and picks what runs next.
#pragma once

namespace sim {

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long;
using i32 = int;
using i64 = long;

constexpr u32 kMaxLanes = 1024;
// Per-lane arrays are a little longer than a block, so that they fall in different cache sets.
constexpr u32 kLaneStride = kMaxLanes + 16;
constexpr u32 kFinished = 0x7fffffff;  // The site of a lane that has left its kernel.
constexpr u32 kNoLane = 0xff;
constexpr u32 kKeptRegisters = 32;
constexpr u32 kMatrixRows = 88;
constexpr u32 kAddressRows = 96;
constexpr u64 kNoAddress = 0x8000'0bad'0000'0000;  // That of a lane which skips an access.

// The end of a block's shared memory is NVIDIA's own, for cooperative groups.
constexpr u64 kSharedBytes = 256 << 10, kReservedSharedBytes = 1024;

// Every address below kShadowedBytes has a u16 at kShadowBase + 2 * address: who wrote it last
// in the low bits, and the StoreKind above them. Programs are linked to lie in that range.
constexpr u64 kShadowedBytes = 1ul << 39;
constexpr u64 kShadowBase = 1ul << 44;
constexpr u32 kWriterBits = 12;
// The last two are for what a kernel has copied, or computed, from memory that nothing had written.
enum class StoreKind : u16 {
  Unknown,
  I16,
  I32,
  I64,
  F16,
  BF16,
  F32,
  F64,
  Pointer,
  Unwritten,
  Undefined
};

enum class Op : u64 {
  Step,             // Starts each iteration of a loop with no other site (see retarget/strides.h).
  Pause,            // Lanes wait for those in such a loop. Neither this nor a Step orders anything.
  Join,             // Lanes only wait for those that are behind them.
  Poll,             // A Join at the end of a loop that may be waiting for another thread.
  Sync,             // This and the next four wait for the lanes in `mask`, on NVIDIA targets.
  Gather,           // result = value of lane `source`; unchanged if that lane takes no part.
  Ballot,           // group = the lanes that take part; collected = those whose value is not 0.
  Matrix,           // The instruction in `wide`, on the words in `matrix`. See matrix.h.
  Collect,          // group = the lanes that take part; collected = wide, for any of them to read.
  Barrier,          // The whole block waits.
  CountingBarrier,  // Barrier `source`, for `mask` threads or all. result = how many had a value.
  Arrive,           // Counts towards barrier `source`, and goes on.
};

enum class Access : u64 { Read, Write, AtomicRead, AtomicWrite, AtomicUpdate, AtomicCompare };

struct Dim3 {
  u32 x, y, z;
};

struct Location {
  const char* file;  // The innermost place in the user's own files.
  u64 line, column;
  const char* inside;  // The header that the code itself came from, or "".
  u64 is_in_library;   // It is, or was inlined from, a library of parallel algorithms.
  u64 is_users;        // False in a library's own kernels, which have no place in the user's files.
};

// Where an undefined value came from, or 0 for a defined one. See checkers/definedness.h.
using Origin = u32;
constexpr Origin kComputed = 1;  // Set once the value is more than a copy.

// An access passes with no call to the checkers if `address - start < limit`.
struct Window {
  u64 start, limit;
};

// Constant while a region runs.
struct BlockInfo {
  Dim3 grid, block, index;
  u32 static_shared_bytes, dynamic_shared_bytes;
  u32 writer;
  u32 iterations;  // Of its loop, that the vector form of a region after a Step may run at once.
  u32 marks_stay;  // All that the launch may write has its mark already.
  u32* grid_workspace;  // Null unless the launch is cooperative.
  Window* windows;      // One for each access point.
  u8* reached;          // One for each mark of Module::lines.
  // AMD's code reads sizes from these two at fixed offsets.
  alignas(8) u8 implicit_arguments[256];
  alignas(8) u8 dispatch_packet[64];
};

struct Exchange {
  u32 site[kLaneStride];
  u32 mask[kLaneStride];
  u32 value[kLaneStride];
  u32 source[kLaneStride];
  u32 result[kLaneStride];
  Origin value_origin[kLaneStride], result_origin[kLaneStride];
  u32 past_barriers[kLaneStride];              // The lane has written in code that follows these.
  u32 carry[kLaneStride];                      // PTX's carry flag.
  u64 registers[kKeptRegisters][kLaneStride];  // PTX's that outlive their asm statement.
  u64 wide[kLaneStride];
  u64 group[kLaneStride];
  u64 collected[kLaneStride];
  u64 addresses[kAddressRows][kLaneStride];  // What an inspector found.
  u32 matrix[kMatrixRows][kLaneStride];
  Origin matrix_origin[kMatrixRows][kLaneStride];
  u32 progress;  // Set when a polling loop changes memory.
};

// Runs `count` lanes in each of `rows` rows of the block, from `lane`, whose thread index is
// (x, y, z). Several rows are whole ones, of the same z.
using Region = void(const BlockInfo* info, const char* arguments, char* shared, Exchange* exchange,
                    char* frame, u32 lane, u32 count, u32 x, u32 y, u32 z, u32 rows);

using Proof = bool(const BlockInfo*, const char*, char*, Exchange*, char*, u32, u32, u32, u32, u32,
                   u32);

// The tables below are written by retarget/tables.cpp, as rows of 8-byte fields.
template <typename T>
struct Table {
  const T* rows;
  u64 size;
  const T* begin() const { return rows; }
  const T* end() const { return rows + size; }
};

enum class Claim : u64 { None, Read, Write };

// Each lane uses `size` bytes, `offset` past its address in Exchange::addresses[row].
struct ScreenedAccess {
  u64 point, row;
  i64 offset;
  u64 size;
  Claim claim;  // None if an earlier access of each lane covers this one.
};

// The forms of one region. A call to the checkers for each access is slow, so there are two ways
// around it.
struct Code {
  // It works out bounds for all the region's addresses. If they lie in their windows, `unchecked`
  // runs. Null if they have no such bounds.
  Proof* proof;
  Region* checked;
  // For sampled blocks: this lists the lanes' addresses. If those show that nothing can be wrong,
  // `unchecked` runs. Null if the addresses cannot be known beforehand.
  Region* inspector;
  Region* unchecked;
  // For a block of whole waves in one row. It carries out the shuffle before the region, the
  // region, and more of both, up to and including the shuffle at `after_chain`. Mostly null.
  Region* chain;
  u64 after_chain;
  u64 next;  // If all lanes go on to one site, that plus 1. The region then stores no sites.
  u64 needs_checkers;              // Otherwise `checked` only follows the origins of values.
  Table<ScreenedAccess> accesses;  // Those that the inspector lists, in program order.
};

// Sites are numbered in program order, so lanes at a lower site are further behind.
struct Site {
  const Code* resume;
  Op op;
  const Location* where;
  u64 skip_bit;  // For a barrier that lanes can go around, its bit in Exchange::past_barriers.
};

// A place in the code that uses memory. Only the checkers need these.
struct AccessPoint {
  u64 number;
  const Location* where;
  Access kind;
  u64 size;  // 0 if it varies.
  u64 alignment;
  u64 shared_variable;  // One more than the offset of the one that it must stay in, or 0.
  u64 is_volatile;
  u64 is_copy;                   // It moves bytes of no type, each of which may be defined or not.
  u64 is_bit_field;              // It reads a word only to change some of its bits.
  u64 is_test;                   // It is a plain read whose value is only compared.
  u64 is_followed;               // The code tracks where the value that it reads goes.
  u64 is_uncontested_in_shared;  // No write to its variable lies between the same barriers.

  bool reads() const { return kind != Access::Write && kind != Access::AtomicWrite; }
  bool writes() const { return kind != Access::Read && kind != Access::AtomicRead; }
  bool is_atomic() const { return kind >= Access::AtomicRead; }
};

struct Argument {
  u64 offset, size;
};

// A pointer among a kernel's arguments, maybe inside a struct.
struct PointerArgument {
  u64 offset;
  const char* name;
  const char* element_type;  // JSON.
  u64 is_const;
};

struct SharedVariable {
  const char* name;
  u64 offset, size;
};

// The kernels of a large program start as plain code: each region has only its checked form, and
// that is not optimised. The other forms are compiled once a kernel has run for some time.
struct Upgrade {
  i64 patience;  // The effort that the plain code may still spend. None if the kernel is optimised.
  u64 number;
  const char* digest;
  Table<char> bitcode;
  const void* imports;  // The addresses that the optimised code needs.
};

struct Kernel {
  const char* symbol;
  u64 unit;  // The source file, counted from 0.
  const char* name;
  const Location* where;
  const Code* start;
  Upgrade* upgrade;
  u64 has_sites, needs_fibers, has_atomics, has_signals, has_polls, uses_heap;
  u64 frame_bytes;
  u64 origins_offset;         // The rest of the frame has the origins of the lanes' values.
  u64 shared_bytes;           // As the real target counts it.
  u64 dynamic_shared_offset;  // Where `extern __shared__` starts.
  u64 max_threads;
  u64 argument_bytes;
  Table<Argument> arguments;
  Table<PointerArgument> pointers;
  Table<SharedVariable> shared_variables;
  // Only for the checkers: what the kernel may write through.
  u64 writes_anywhere, writes_symbols;
  Table<u64> written_arguments;  // The offsets of pointers.
};

struct Variable {
  const char* symbol;
  u64 unit;
  const char* name;
  void* address;
  u64 size;
  const char* element_type;  // JSON.
  void** managed_slot;       // For CUDA's __managed__: device code reaches it through this.
};

// Data of the device code that the host cannot name, such as strings and virtual tables.
struct OwnData {
  const char* start;
  u64 size;
};

// A line of the user's device code has run if any of its marks has been reached.
struct MarkedLine {
  const char* file;
  u64 line, mark;
};

struct Module {
  Table<const char*> units;  // What each file's host code registers in place of its GPU binary.
  Table<Kernel> kernels;
  Table<Variable> variables;
  Table<Site> sites;
  Table<AccessPoint> access_points;
  Table<OwnData> own_data;
  Table<MarkedLine> lines;
  u64 marks;
};

}  // namespace sim
