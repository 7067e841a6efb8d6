// Runs a program so that it sees the user's files, and none of its changes reach them.
// backends/private_files.py starts it, and reads the changes afterwards.
#pragma once

#include <filesystem>
#include <vector>

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

inline bool is_within(const fs::path& path, const fs::path& folder) {
  const std::string &inner = path.native(), &outer = folder.native();
  return inner.compare(0, outer.size(), outer) == 0 &&
         (inner.size() == outer.size() || outer == "/" || inner[outer.size()] == '/');
}

// Sorted, and empty for a folder that cannot be read.
Paths entries_of(const fs::path& folder);
// Where the private version of `path` lies.
inline fs::path private_place(const fs::path& scratch, const fs::path& path) {
  return scratch / "files" / path.relative_path();
}

// mounts.cpp

// Enters a mount namespace in which all but `kept` is read-only. False if the kernel refuses.
bool seal_mounts(const Paths& kept);
// Makes folders writable again, with their changes going to the scratch folder, `kept[0]`.
// `wanted` starts with the working folder. False, with nothing done, if that one cannot be.
bool overlay_folders(const Paths& wanted, const Paths& kept);

// landlock.cpp

bool has_landlock();
// From now on, this process and its children can change files only within `kept`.
bool restrict_writes(const Paths& kept, const fs::path& working_folder);

// copy.cpp

// Copies the working folder, and lists the copies in the file `copied`. If the real files are
// guarded, links stand for what is too large. Otherwise that is an error, which is returned.
std::string copy_working_folder(const fs::path& folder, const fs::path& scratch, bool is_guarded);
