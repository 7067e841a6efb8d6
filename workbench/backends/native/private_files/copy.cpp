// A private copy of the working folder, for machines on which overlayfs cannot cover it.
#include <sys/stat.h>

#include <deque>
#include <fstream>

#include "private_files.h"

namespace {

struct Budget {
  long entries, bytes;
};
// Where links can stand for the rest, a copy need not be whole, and should be quick.
constexpr Budget kQuick = {2'000, 128l << 20}, kWhole = {50'000, 4l << 30};

class Copier {
 public:
  Copier(const fs::path& scratch, bool is_guarded)
      : scratch_(scratch), is_guarded_(is_guarded), list_(scratch / "copied") {}

  // The shallowest entries first. False if some are beyond the budget.
  bool copy_tree(const fs::path& root, Budget budget, const fs::path& except = {}) {
    root_ = root, budget_ = budget, is_whole_ = true;
    fs::create_directories(private_place(scratch_, root));
    for (pending_ = {root}; !pending_.empty(); pending_.pop_front())
      for (const fs::path& entry : entries_of(pending_.front()))
        if (entry != except && entry != scratch_) copy_entry(entry);
    return is_whole_;
  }

  void link(const fs::path& path) {
    std::error_code ignored;
    if (is_guarded_) fs::create_symlink(path, private_place(scratch_, path), ignored);
  }

 private:
  void copy_entry(const fs::path& path) {
    const fs::path copy = private_place(scratch_, path);
    std::error_code error;
    if (fs::is_symlink(path, error)) {
      const fs::path target = fs::weakly_canonical(path, error);
      if (is_within(target, root_))
        return fs::create_symlink(private_place(scratch_, target), copy);
      if (is_guarded_) return link(path);
    }
    struct stat state;
    if (stat(path.c_str(), &state) != 0) return;
    const bool is_file = S_ISREG(state.st_mode);
    if (!is_file && !S_ISDIR(state.st_mode)) return fs::create_symlink(path, copy);
    if (budget_.entries <= 0 || (is_file && state.st_size > budget_.bytes)) {
      is_whole_ = false;
      return link(path);
    }
    budget_.entries--;
    if (!is_file) {
      fs::create_directory(copy);
      return pending_.push_back(path);
    }
    budget_.bytes -= state.st_size;
    if (!fs::copy_file(path, copy, error)) {
      if (error != std::errc::permission_denied)
        throw fs::filesystem_error("cannot copy", path, error);
      return link(path);
    }
    // With its old time, any write to the copy shows.
    fs::last_write_time(copy, fs::last_write_time(path));
    stat(copy.c_str(), &state);
    list_ << state.st_mtim.tv_sec * 1'000'000'000 + state.st_mtim.tv_nsec << ' ' << state.st_ino
          << ' ' << path.native() << '\0';
  }

  const fs::path scratch_;
  const bool is_guarded_;
  std::ofstream list_;
  fs::path root_;
  Budget budget_ = {};
  bool is_whole_ = true;
  std::deque<fs::path> pending_;
};

}  // namespace

std::string copy_working_folder(const fs::path& folder, const fs::path& scratch, bool is_guarded) {
  Copier copier(scratch, is_guarded);
  if (!copier.copy_tree(folder, is_guarded ? kQuick : kWhole) && !is_guarded)
    return "this machine allows neither mount namespaces nor Landlock, and " + folder.native() +
           " is too large to copy for each run (over 4 GiB or 50,000 files); start from a smaller "
           "folder";
  // Paths such as ../data must still lead somewhere.
  if (!is_guarded && folder.parent_path() != "/" && !is_within(scratch, folder.parent_path()))
    copier.copy_tree(folder.parent_path(), kQuick, folder);
  for (fs::path inner = folder; is_guarded && inner != "/"; inner = inner.parent_path())
    for (const fs::path& entry : entries_of(inner.parent_path()))
      if (entry != inner) copier.link(entry);
  return "";
}
