// Landlock guards the real files where there are no mount namespaces. Our C library's headers are
// older than it, so its interface is declared here.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>

#include "private_files.h"

namespace {

constexpr long kCreateRuleset = 444, kAddRule = 445, kRestrictSelf = 446;
constexpr long kFchmodat2 = 452, kSetxattrat = 463, kRemovexattrat = 466;
constexpr int kAskVersion = 1, kPathBeneath = 1;
constexpr uint64_t kWriteFile = 1 << 1, kRemoveAndMake = 0x1ff0, kRefer = 1 << 13,
                   kTruncate = 1 << 14;

long version() { return syscall(kCreateRuleset, nullptr, 0, kAskVersion); }

bool allow(int ruleset, const fs::path& path, uint64_t rights) {
  std::error_code error;
  if (!fs::is_directory(path, error)) rights &= kWriteFile | kTruncate;
  const struct __attribute__((packed)) {
    uint64_t rights;
    int32_t file;
  } rule = {rights, open(path.c_str(), O_PATH | O_CLOEXEC)};
  const bool is_added = syscall(kAddRule, ruleset, kPathBeneath, &rule, 0) == 0;
  close(rule.file);
  return is_added;
}

// Landlock does not guard a file's mode, owner, times or attributes, so those calls do nothing.
// Before its third version it does not guard truncation by name either, so that call fails.
bool filter_unguarded_calls() {
  std::vector<sock_filter> program = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0)};
  auto answer = [&](long call, uint32_t error) {
    program.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, uint32_t(call), 0, 1));
    program.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error));
  };
  for (long call : std::initializer_list<long>{
#ifdef SYS_chmod
           SYS_chmod,       SYS_chown,        SYS_lchown,       SYS_utime,     SYS_utimes,
           SYS_futimesat,
#endif
           SYS_fchmod,      SYS_fchmodat,     kFchmodat2,       SYS_fchown,    SYS_fchownat,
           SYS_utimensat,   SYS_setxattr,     SYS_lsetxattr,    SYS_fsetxattr, kSetxattrat,
           SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr, kRemovexattrat})
    answer(call, 0);
  if (version() < 3) answer(SYS_truncate, EACCES);
  program.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  const sock_fprog filter = {static_cast<unsigned short>(program.size()), program.data()};
  return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

}  // namespace

bool has_landlock() { return version() > 0; }

bool restrict_writes(const Paths& kept, const fs::path& working_folder) {
  const uint64_t rights = kWriteFile | kRemoveAndMake | (version() >= 2 ? kRefer : 0) |
                          (version() >= 3 ? kTruncate : 0);
  const int ruleset = syscall(kCreateRuleset, &rights, sizeof rights, 0);
  for (const fs::path& folder : kept)
    if (!allow(ruleset, folder, rights)) return false;
  // Drivers write to these, and to shared memory.
  for (const char* folder : {"/dev", "/proc", "/sys"})
    if (!is_within(working_folder, folder)) allow(ruleset, folder, rights);
  for (const fs::path& entry : entries_of("/dev"))
    if (is_within(working_folder, "/dev") && !is_within(working_folder, entry) &&
        !fs::is_symlink(entry))
      allow(ruleset, entry, rights);
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && syscall(kRestrictSelf, ruleset, 0) == 0 &&
         filter_unguarded_calls();
}
