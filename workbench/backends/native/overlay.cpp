// Preloaded into a program, this sends the files that it writes to the folder $WORKBENCH_OVERLAY,
// under their absolute paths. The program reads them back from there, and other files as they are.
// It keeps runs apart. It is no sandbox: a program can reach the real files by other calls.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// Defines the C function `name` under a name of our own, which no header has declared.
#define REPLACE(result, name, ...)                    \
  result replaced_##name(__VA_ARGS__) __asm__(#name); \
  result replaced_##name(__VA_ARGS__)
#define NEXT(name) reinterpret_cast<decltype(&replaced_##name)>(dlsym(RTLD_NEXT, #name))

namespace {

// The helpers make system calls, since the C library's functions are replaced below.
bool status_of(const char* path, struct stat* status) {
  return syscall(SYS_newfstatat, AT_FDCWD, path, status, 0) == 0;
}

bool allows(const char* path, int mode) {
  return syscall(SYS_faccessat, AT_FDCWD, path, mode) == 0;
}

bool starts_with(const char* text, const char* start) {
  return strncmp(text, start, strlen(start)) == 0;
}

void copy_file(const char* from, const char* to) {
  const long in = syscall(SYS_openat, AT_FDCWD, from, O_RDONLY);
  if (in < 0) return;
  const long out = syscall(SYS_openat, AT_FDCWD, to, O_WRONLY | O_CREAT, 0666);
  while (syscall(SYS_sendfile, out, in, nullptr, 1L << 30) > 0) continue;
  close(in);
  close(out);
}

// A path that the program named, and its place in the overlay.
class Path {
 public:
  explicit Path(const char* name, int folder = AT_FDCWD) : name_(name) {
    const int saved = errno;
    const char* root = getenv("WORKBENCH_OVERLAY");
    root_size_ = root ? strlen(root) : 0;
    covered_ = root && name && *name && root_size_ < PATH_MAX && strlen(name) < PATH_MAX &&
               locate(root, folder) && !is_exempt();
    errno = saved;
  }

  bool is_copied() const { return covered_ && allows(copy_, F_OK); }

  const char* for_reading() const {
    struct stat status;
    if (!covered_ || !status_of(copy_, &status)) return name_;
    return S_ISDIR(status.st_mode) && allows(real(), F_OK) ? name_ : copy_;
  }

  // Where the real call would fail, or reach a device or a pipe, it is left to do so.
  const char* for_writing(bool keep_content) {
    if (!covered_) return name_;
    if (is_copied()) return for_reading();
    struct stat status;
    const bool exists = status_of(real(), &status);
    if (exists ? !S_ISREG(status.st_mode) || !allows(real(), W_OK) : !has_parent()) return name_;
    for (char* slash = copy_ + root_size_; (slash = strchr(slash + 1, '/'));) {
      *slash = '\0';
      syscall(SYS_mkdirat, AT_FDCWD, copy_, 0777);
      *slash = '/';
    }
    if (exists && keep_content) copy_file(real(), copy_);
    return copy_;
  }

  // Removes the copy. The real file stays, unless this run made it, as mkstemp does.
  bool hide() const {
    static const time_t started = atol(getenv("WORKBENCH_OVERLAY_STARTED") ?: "0");
    struct stat status;
    if (!covered_ || !status_of(real(), &status) || !S_ISREG(status.st_mode)) return false;
    syscall(SYS_unlinkat, AT_FDCWD, copy_, 0);
    return status.st_ctime < started || (status.st_mode & 0777) != 0600;
  }

 private:
  const char* real() const { return copy_ + root_size_; }

  bool locate(const char* root, int folder) {
    strcpy(copy_, root);
    char* start = copy_ + root_size_;
    if (*name_ != '/') {
      char link[40];
      snprintf(link, sizeof link, "/proc/self/fd/%d", folder);
      if (!(folder == AT_FDCWD ? getcwd(start, PATH_MAX) : realpath(link, start))) return false;
    }
    char* end = start + (*name_ == '/' ? 0 : strlen(start));
    for (const char* part = name_; *part; part += strspn(part, "/")) {
      const size_t size = strcspn(part, "/");
      if (size == 2 && starts_with(part, "..")) {
        while (end > start && *--end != '/') continue;
      } else if (size > 1 || (size == 1 && *part != '.')) {
        *end++ = '/';
        end = static_cast<char*>(mempcpy(end, part, size));
      }
      part += size;
    }
    *end = '\0';
    return end > start;
  }

  bool is_exempt() const {
    const bool system = starts_with(real(), "/proc/") || starts_with(real(), "/sys/") ||
                        starts_with(real(), "/dev/");
    const bool driver = strstr(real(), "/.nv/") || strstr(real(), "/.cache/comgr/");
    return system || driver || strstr(real(), "/workbench-run-");  // Ours, the overlay among them.
  }

  bool has_parent() {
    char* slash = strrchr(copy_, '/');
    *slash = '\0';
    const bool found = allows(copy_, F_OK) || allows(*real() ? real() : "/", W_OK);
    *slash = '/';
    return found;
  }

  const char* name_;
  char copy_[3 * PATH_MAX + 2];
  size_t root_size_;
  bool covered_;
};

const char* for_mode(Path&& path, const char* mode) {
  return *mode != 'r' || strchr(mode, '+') ? path.for_writing(*mode != 'w') : path.for_reading();
}

int open_at(int folder, const char* name, int flags, mode_t mode) {
  Path path(name, folder);
  const bool writes = (flags & O_ACCMODE) != O_RDONLY || (flags & O_CREAT);
  const bool keep = !(flags & O_TRUNC) || !(flags & O_CREAT) || (flags & O_EXCL);
  const char* place = writes ? path.for_writing(keep) : path.for_reading();
  return syscall(SYS_openat, folder, place, flags, mode);
}

}  // namespace

#define REPLACE_OPEN(name, folder, ...)                                             \
  REPLACE(int, name, __VA_ARGS__, int flags, ...) {                                 \
    va_list rest;                                                                   \
    va_start(rest, flags);                                                          \
    const mode_t mode = flags & (O_CREAT | O_DIRECTORY) ? va_arg(rest, mode_t) : 0; \
    va_end(rest);                                                                   \
    return open_at(folder, path, flags, mode);                                      \
  }

// Each of these calls has a twin for 64-bit offsets. Older C libraries call stat __xstat.
#define REPLACE_ALL(bits)                                                         \
  REPLACE_OPEN(open##bits, AT_FDCWD, const char* path)                            \
  REPLACE_OPEN(openat##bits, folder, int folder, const char* path)                \
  REPLACE(int, creat##bits, const char* path, mode_t mode) {                      \
    return open_at(AT_FDCWD, path, O_WRONLY | O_CREAT | O_TRUNC, mode);           \
  }                                                                               \
  REPLACE(FILE*, fopen##bits, const char* path, const char* mode) {               \
    return NEXT(fopen##bits)(for_mode(Path(path), mode), mode);                   \
  }                                                                               \
  REPLACE(FILE*, freopen##bits, const char* path, const char* mode, FILE* file) { \
    return NEXT(freopen##bits)(for_mode(Path(path), mode), mode, file);           \
  }                                                                               \
  REPLACE(int, stat##bits, const char* path, struct stat* status) {               \
    return status_of(Path(path).for_reading(), status) ? 0 : -1;                  \
  }                                                                               \
  REPLACE(int, __xstat##bits, int, const char* path, struct stat* status) {       \
    return status_of(Path(path).for_reading(), status) ? 0 : -1;                  \
  }

REPLACE_ALL()
REPLACE_ALL(64)

REPLACE(int, access, const char* path, int mode) {
  return allows(Path(path).for_reading(), mode) ? 0 : -1;
}

REPLACE(int, mkdir, const char* path, mode_t mode) {
  return syscall(SYS_mkdirat, AT_FDCWD, Path(path).for_writing(true), mode);
}

REPLACE(int, unlink, const char* name) {
  const Path path(name);
  return path.hide() ? 0 : syscall(SYS_unlinkat, AT_FDCWD, path.for_reading(), 0);
}

REPLACE(int, remove, const char* name) {
  const Path path(name);
  return path.hide() ? 0 : NEXT(remove)(path.for_reading());
}

REPLACE(int, rename, const char* old_name, const char* new_name) {
  Path from(old_name), to(new_name);
  const char* source = from.for_writing(true);
  const char* destination = from.is_copied() ? to.for_writing(false) : new_name;
  const int result = syscall(SYS_renameat, AT_FDCWD, source, AT_FDCWD, destination);
  if (result == 0) replaced_unlink(old_name);
  return result;
}
