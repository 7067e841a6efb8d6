// printf, DumpTensor and assertions.
#include "ascend_model/debug.h"

#include <cstdlib>

#include "core.h"
#include "numbers.h"

namespace ascend_model {
namespace {

constexpr size_t kMostPrintedBytes = 30 * 1024;

std::string formatOne(char conversion, const Printed& value) {
  const uint64_t bits = value.bytes == 4 ? uint32_t(value.integer) : value.integer;
  if (value.isReal != (conversion == 'f'))
    return format("<%%%c does not fit its argument>", conversion);
  switch (conversion) {
    case 'f':
      return format("%f", value.real);
    case 'u':
      return format("%lu", bits);
    case 'x':
      return format("%lx", bits);
    case 'p':
      return format("0x%lx", bits);
    case 's':
      return value.text ? value.text : "<%s does not fit its argument>";
    default:
      return format("%ld", value.integer);
  }
}

std::string formatAll(const char* pattern, std::initializer_list<Printed> values) {
  std::string text;
  const Printed* next = values.begin();
  for (const char* at = pattern; *at; ++at) {
    const char* conversion = at + 1 + strspn(at + 1, "l");
    if (*at == '%' && *conversion && strchr("diuxfsp", *conversion) && next != values.end()) {
      text += formatOne(*conversion, *next++);
      at = conversion;
    } else {
      text += *at;
      if (at[0] == '%' && at[1] == '%') ++at;
    }
  }
  return text;
}

std::string formatElement(Type type, const void* data, int64_t index) {
  return format(info(type).isFloat ? "%Lf" : "%.0Lf", loadElement(type, data, index));
}

// One level of the shape, from element `index` on.
std::string nested(Type type, const void* data, int64_t count, const AscendC::ShapeInfo& shape,
                   int level, int64_t& index) {
  if (level == shape.shapeDim) return index++ < count ? formatElement(type, data, index - 1) : "-";
  std::string text;
  for (uint32_t i = 0; i < shape.shape[level] && text.size() < 16 * kMostPrintedBytes; ++i) {
    if (i) text += level + 1 < shape.shapeDim ? ",\n" : ",";
    text += nested(type, data, count, shape, level + 1, index);
  }
  return "[" + text + "]";
}

void printTensor(const char* position, int64_t address, const void* data, Type type, uint32_t tag,
                 uint32_t count, const AscendC::ShapeInfo& shape) {
  if (count * size_t(info(type).bits) / 8 > kMostPrintedBytes) return;
  std::string text;
  int64_t index = 0;
  if (shape.shapeDim) {
    text = nested(type, data, count, shape, 0, index);
  } else {
    for (; index < count; ++index) text += (index ? ", " : "") + formatElement(type, data, index);
    text = "[" + text + "]";
  }
  printf("DumpTensor: desc=%u, addr=0x%lx, data_type=%s, position=%s, dump_size=%u\n%s\n", tag,
         address, info(type).name, position, count, text.c_str());
}

}  // namespace

void print(const char* pattern, std::initializer_list<Printed> values) {
  const std::string text = formatAll(pattern, values);
  if (text.size() <= kMostPrintedBytes) fputs(text.c_str(), stdout);
}

// A dump waits for all units, so on the device, too, it can hide a missing barrier. The model
// leaves the order as it was, and still reports one.
void dump(const Call& call, const Local& tensor, Type type, uint32_t tag, uint32_t count,
          const AscendC::ShapeInfo& shape) {
  Core& core = currentCore(call);
  requireAligned(call, tensor);
  const int64_t address = core.locate(call, tensor, 0, int64_t{count} * info(type).bits / 8);
  static const char* const positions[] = {"UB", "L1", "L0A", "L0B", "L0C", "BIAS"};
  const Memory memory = memoryAt(address);
  printTensor(positions[memory], address - kMemories[memory].base, core.local.data(address), type,
              tag, count, shape);
}

void dump(const Call& call, const Global& tensor, Type type, uint32_t tag, uint32_t count,
          const AscendC::ShapeInfo& shape) {
  currentCore(call).locate(call, tensor, 0, int64_t{count} * info(type).bits / 8);
  printTensor("GM", addressOf(tensor.address), tensor.address, type, tag, count, shape);
}

void assertionFailed(Site site, const char* condition, const char* pattern,
                     std::initializer_list<Printed> values) {
  std::string text = formatAll(pattern, values);
  text.erase(text.find_last_not_of('\n') + 1);
  if (!text.empty()) text = ": " + text;
  printf("[ASSERT] %s:%d: Assertion `%s' failed%s\n", site.file, site.line, condition,
         text.c_str());
  fail({"assertion", site}, "device-assert", "`%s' failed%s", condition, text.c_str());
}

}  // namespace ascend_model

// Takes the place of the C library's, so that `assert` in a kernel is the device's.
extern "C" void __assert_fail(const char* condition, const char* file, unsigned line,
                              const char* function) noexcept {
  using namespace ascend_model;
  if (inKernel()) assertionFailed(Site(file, line, 1), condition, "", {});
  fflush(stdout);
  fprintf(stderr, "%s:%u: %s: Assertion `%s' failed.\n", file, line, function, condition);
  abort();
}
