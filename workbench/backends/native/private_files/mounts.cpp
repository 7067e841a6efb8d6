// The kernel keeps the files: every mount becomes read-only, and overlayfs takes the writes.
#include <fcntl.h>
#include <mntent.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

#include "private_files.h"

namespace {

// Each costs about a millisecond. Past this, only wanted folders are made writable.
constexpr size_t kMostOverlays = 32;
const Paths kSystemFolders = {"/bin",  "/boot", "/dev",  "/etc",  "/lib", "/lib64",
                              "/proc", "/run",  "/sbin", "/snap", "/sys", "/usr"};

Paths mount_points, writable_points;
bool in_user_namespace = false;

bool write_to(const char* path, const std::string& text) {
  return bool(std::ofstream(path) << text << std::flush);
}

bool enter_namespace() {
  const std::string user = std::to_string(geteuid()), group = std::to_string(getegid());
  if (unshare(CLONE_NEWNS) != 0) {
    in_user_namespace = true;
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0 || !write_to("/proc/self/setgroups", "deny") ||
        !write_to("/proc/self/uid_map", user + " " + user + " 1") ||
        !write_to("/proc/self/gid_map", group + " " + group + " 1"))
      return false;
  }
  return mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0;
}

bool make_read_only(const fs::path& point) {
  struct statvfs state;
  if (statvfs(point.c_str(), &state) != 0 || state.f_flag & ST_RDONLY) return true;
  // A user namespace may not drop these. Their ST_ and MS_ values are the same.
  const auto flags = state.f_flag & (ST_NOSUID | ST_NODEV | ST_NOEXEC);
  return mount(nullptr, point.c_str(), nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY | flags,
               nullptr) == 0 ||
         errno == EINVAL;  // Another mount hides it.
}

bool bind(const fs::path& from, const fs::path& to) {
  return mount(from.c_str(), to.c_str(), nullptr, MS_BIND, nullptr) == 0;
}

// A name that stays good when a mount covers `path`, and that needs no quoting in options.
fs::path pinned(const fs::path& path) {
  return "/proc/self/fd/" + std::to_string(open(path.c_str(), O_PATH | O_CLOEXEC));
}

bool try_to_seal(const Paths& kept) {
  FILE* table = enter_namespace() ? setmntent("/proc/self/mounts", "re") : nullptr;
  if (!table) return false;
  while (const mntent* entry = getmntent(table)) {
    mount_points.push_back(entry->mnt_dir);
    if (hasmntopt(entry, "rw")) writable_points.push_back(entry->mnt_dir);
  }
  endmntent(table);
  for (const fs::path& folder : kept)
    if (!bind(folder, folder)) return false;
  return std::all_of(writable_points.begin(), writable_points.end(), [](const fs::path& point) {
    return is_within(point, "/proc") || is_within(point, "/sys") || make_read_only(point);
  });
}

bool has_mounts_inside(const fs::path& folder) {
  return std::any_of(mount_points.begin(), mount_points.end(), [&](const fs::path& point) {
    return point != folder && is_within(point, folder);
  });
}

bool was_writable(const fs::path& folder) {
  fs::path nearest;
  for (const fs::path& point : mount_points)
    if (is_within(folder, point) && point.native().size() > nearest.native().size())
      nearest = point;
  return std::count(writable_points.begin(), writable_points.end(), nearest);
}

// In a user namespace, overlayfs cannot copy up what belongs to another user or group.
bool is_shared_with_others(const fs::path& folder) {
  struct stat state;
  return in_user_namespace && stat(folder.c_str(), &state) == 0 && !(state.st_mode & S_ISVTX) &&
         (state.st_uid != geteuid() || state.st_gid != getegid());
}

class Overlays {
 public:
  explicit Overlays(const fs::path& scratch) : scratch_(pinned(scratch)) {}

  // Covers the widest folder above `folder` that overlayfs takes: one with no mount inside.
  bool reach(const fs::path& folder) {
    fs::path root;
    for (const fs::path& part : folder)
      if (!has_mounts_inside(root /= part)) break;
    return root != "/" && !has_mounts_inside(root) && cover(root);
  }

  void prepare(const fs::path& folder) {
    std::error_code ignored;
    fs::create_directories(private_place(scratch_, folder), ignored);
  }

  // Covers what else may hold users' files, the shallowest first.
  void spread() {
    Paths pending = {"/dev/shm", "/"};
    for (size_t next = 0; next < pending.size() && covered_.size() < kMostOverlays; next++) {
      const fs::path folder = pending[next];
      std::error_code error;
      if (std::count(kSystemFolders.begin(), kSystemFolders.end(), folder) ||
          !fs::is_directory(fs::symlink_status(folder, error)) || access(folder.c_str(), X_OK))
        continue;
      if (folder == "/" || has_mounts_inside(folder))
        for (const fs::path& entry : entries_of(folder)) pending.push_back(entry);
      else if (was_writable(folder))
        cover(folder);
    }
  }

 private:
  bool is_covered(const fs::path& folder) const {
    return std::count(covered_.begin(), covered_.end(), folder);
  }

  bool cover(const fs::path& folder) {
    if (is_covered(folder)) return true;
    const fs::path work = scratch_ / "work" / std::to_string(attempts_++);
    std::error_code ignored;
    fs::create_directories(work, ignored);
    prepare(folder);
    // Without `volatile`, the end of each run would wait for the whole disk to be flushed.
    const std::string options = "userxattr,volatile,lowerdir=" + pinned(folder).native() +
                                ",upperdir=" + pinned(private_place(scratch_, folder)).native() +
                                ",workdir=" + work.native();
    const bool is_mounted = mount("overlay", folder.c_str(), "overlay", 0, options.c_str()) == 0;
    for (const char* locked : {"work", "work/incompat", "work/incompat/volatile"})
      chmod((work / locked).c_str(), 0700);  // Or their owner could not remove them.
    if (is_mounted) covered_.push_back(folder);
    return is_mounted;
  }

  fs::path scratch_;
  Paths covered_;
  int attempts_ = 0;
};

}  // namespace

// AppArmor and Landlock let a process into a namespace, and then deny it the mounts. There is no
// way back from there, so a child goes first.
bool seal_mounts(const Paths& kept) {
  const pid_t scout = fork();
  if (scout == 0) _exit(!try_to_seal(kept));
  int status = 1;
  return scout > 0 && waitpid(scout, &status, 0) == scout && status == 0 && try_to_seal(kept);
}

bool overlay_folders(const Paths& wanted, const Paths& kept) {
  const fs::path& working_folder = wanted[0];
  if (is_shared_with_others(working_folder)) return false;
  Paths real;
  for (const fs::path& folder : kept) real.push_back(pinned(folder));
  Overlays overlays(kept[0]);
  // Folders on the way may be another's. They need no copying up if they are there already.
  for (const fs::path& folder : wanted) overlays.prepare(folder);
  if (!overlays.reach(working_folder)) return false;
  for (const fs::path& folder : wanted) overlays.reach(folder);
  overlays.spread();
  for (size_t index = 0; index < kept.size(); index++)
    if (!bind(real[index], kept[index]))
      throw fs::filesystem_error("cannot mount", kept[index], {errno, std::system_category()});
  return true;
}
