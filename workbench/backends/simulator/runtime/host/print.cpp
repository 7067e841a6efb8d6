#include "print.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <mutex>
#include <utility>
#include <vector>

#include "../services.h"
#include "block.h"
#include "trace.h"

namespace sim {
namespace {

constexpr u64 kMaxHeldBytes = 32 << 20;

struct Line {
  u64 block;
  u32 lane;
  bool to_stderr;
  std::string text;
};

struct Output {
  std::recursive_mutex mutex;
  std::vector<Line> lines;
  size_t closed = 0;  // Lines of finished launches.
  u64 bytes = 0;
};

// HIP sends a message piece by piece. The first piece is the format.
struct Message {
  bool to_stderr;
  std::vector<u64> pieces;
};

using NextArgument = std::function<u64(u32 size)>;

std::string format_one(std::string spec, char conversion, bool is_long, const NextArgument& next) {
  if (strchr("diuoxX", conversion) && is_long)
    return format((spec + "l" + conversion).c_str(), next(8));
  spec += conversion;
  if (strchr("diuoxXc", conversion)) return format(spec.c_str(), int(next(4)));
  if (strchr("fFeEgGaA", conversion))
    return format(spec.c_str(), __builtin_bit_cast(double, next(8)));
  if (strchr("sp", conversion)) return format(spec.c_str(), reinterpret_cast<char*>(next(8)));
  return conversion == '%' ? "%" : spec;
}

std::string format_message(const char* pattern, const NextArgument& next) {
  std::string text;
  while (*pattern) {
    if (*pattern != '%') {
      text += *pattern++;
      continue;
    }
    std::string spec = "%";
    bool is_long = false;
    for (pattern++; *pattern && strchr("#+- .0123456789*hlLzjt", *pattern); pattern++) {
      if (*pattern == '*')
        spec += std::to_string(int(next(4)));
      else if (strchr("lLzjt", *pattern))
        is_long = true;
      else
        spec += *pattern;
    }
    if (*pattern) text += format_one(spec, *pattern++, is_long, next);
  }
  return text;
}

// All that each thread printed, for comparing runs whose threads take turns differently.
void record_by_thread(const Line* begin, const Line* end) {
  std::string list, text;
  for (const Line* line = begin; line != end; line++) {
    if (!line->to_stderr) text += line->text;
    bool is_last = line + 1 == end || line[1].block != line->block || line[1].lane != line->lane;
    if (is_last && !text.empty())
      list += (list.empty() ? "" : ",") + quoted(std::exchange(text, ""));
  }
  if (!list.empty()) Event("printed").json("threads", "[" + list + "]").write();
}

}  // namespace

void print_from_device(u32 lane, bool to_stderr, std::string text) {
  Output& output = forever<Output>();
  std::lock_guard lock(output.mutex);
  output.bytes += text.size() + sizeof(Line);
  output.lines.push_back({running.block->number, lane, to_stderr, std::move(text)});
  if (output.bytes > kMaxHeldBytes) flush_device_output();
}

void close_device_output() {
  Output& output = forever<Output>();
  Line *begin = output.lines.data() + output.closed,
       *end = output.lines.data() + output.lines.size();
  bool by_thread = config().pinned;
  std::stable_sort(begin, end, [&](const Line& a, const Line& b) {
    return a.block != b.block ? a.block < b.block : by_thread && a.lane < b.lane;
  });
  if (by_thread) record_by_thread(begin, end);
  output.closed = output.lines.size();
}

void flush_device_output() {
  Output& output = forever<Output>();
  std::lock_guard lock(output.mutex);
  std::string text[2];
  for (const Line& line : output.lines) text[line.to_stderr] += line.text;
  fwrite(text[0].data(), 1, text[0].size(), stdout);
  fwrite(text[1].data(), 1, text[1].size(), stderr);
  output.lines.clear();
  output.closed = output.bytes = 0;
}

i32 sim_vprintf(u32 lane, const char* pattern, const char* arguments) {
  if (!pattern) return -1;
  u64 offset = 0;
  i32 count = 0;
  print_from_device(lane, false, format_message(pattern, [&](u32 size) {
                      u64 value = 0;
                      offset = (offset + size - 1) / size * size;
                      if (arguments) memcpy(&value, arguments + offset, size);
                      offset += size;
                      count++;
                      return value;
                    }));
  return count;
}

u64 sim_print_begin(bool to_stderr) { return u64(new Message{to_stderr, {}}); }
void sim_print_append(u64 message, u64 piece) {
  reinterpret_cast<Message*>(message)->pieces.push_back(piece);
}

void sim_print_end(u32 lane, u64 handle) {
  std::unique_ptr<Message> message(reinterpret_cast<Message*>(handle));
  const std::vector<u64>& pieces = message->pieces;
  size_t next = 1;
  if (pieces.empty() || !pieces[0]) return;
  print_from_device(lane, message->to_stderr,
                    format_message(reinterpret_cast<const char*>(pieces[0]),
                                   [&](u32) { return next < pieces.size() ? pieces[next++] : 0; }));
}

}  // namespace sim
