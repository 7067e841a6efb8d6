#include "report.h"

#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "ascend_model/debug.h"

namespace ascend_model {
namespace {

FILE* openNamedBy(const char* variable) {
  const char* path = isLibrary ? nullptr : getenv(variable);
  return path ? fopen(path, "ab") : nullptr;
}

FILE* eventFile() {
  static FILE* file = openNamedBy("ASCEND_MODEL_EVENTS");
  return file;
}

FILE* dataFile() {
  static FILE* file = openNamedBy("ASCEND_MODEL_READBACKS");
  return file;
}

std::string formatList(const char* pattern, va_list arguments) {
  char* text = nullptr;
  if (vasprintf(&text, pattern, arguments) < 0) return pattern;
  std::string result = text;
  free(text);
  return result;
}

}  // namespace

bool isLibrary = false;

std::string format(const char* pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  std::string text = formatList(pattern, arguments);
  va_end(arguments);
  return text;
}

std::string quoted(const std::string& text) {
  std::string result = "\"";
  for (unsigned char c : text) {
    result += c < ' ' || c == '"' || c == '\\' ? format("\\u%04x", c) : std::string(1, c);
  }
  return result + '"';
}

std::string describe(const Call& call, const Call& from) {
  const std::string text = format("%s on line %d", call.name, call.site.line);
  return strcmp(call.site.file, from.site.file) ? text + " of " + call.site.file : text;
}

void traceEvent(const std::string& json) {
  if (!eventFile()) return;
  fprintf(eventFile(), "%s\n", json.c_str());
  fflush(eventFile());
}

bool recordsReadbacks() { return dataFile(); }

void traceData(const void* data, size_t bytes) {
  fwrite(data, 1, bytes, dataFile());
  fflush(dataFile());
}

void fail(const Call& call, const char* rule, const char* pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  std::string message = std::string(call.name) + " " + formatList(pattern, arguments);
  va_end(arguments);
  if (inKernel()) message += " (" + describeRunningCore() + ")";
  const Site& site = call.site;
  const std::string line =
      format("%s:%d:%d: error %s: %s", site.file, site.line, site.column, rule, message.c_str());
  if (isLibrary) throw Fault(line);
  fflush(nullptr);
  if (!eventFile()) fprintf(stderr, "%s\n", line.c_str());
  traceEvent(format(R"({"event": "fault", "path": %s, "line": %d, "column": %d, "rule": "%s", )"
                    R"("message": %s})",
                    quoted(site.file).c_str(), site.line, site.column, rule,
                    quoted(message).c_str()));
  _exit(1);
}

}  // namespace ascend_model
