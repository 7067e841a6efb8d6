// private_files SCRATCH [KEPT...] -- PROGRAM [ARGUMENT...]
//
// The folders KEPT stay writable. SCRATCH/files gets what the program changes elsewhere, under its
// absolute path. SCRATCH/method says how that was done, or SCRATCH/refusal why it was not.
#include "private_files.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>

Paths entries_of(const fs::path& folder) {
  Paths entries;
  std::error_code error;
  for (fs::directory_iterator next(folder, error), end; next != end; next.increment(error))
    entries.push_back(next->path());
  std::sort(entries.begin(), entries.end());
  return entries;
}

namespace {

constexpr int kRefused = 126, kNotStarted = 127;

// The folders that the program is most likely to write in. Looking also wakes an automounter.
Paths wanted_folders(const fs::path& working_folder, char** arguments) {
  std::vector<const char*> names = {getenv("TMPDIR"), "/tmp", "/var/tmp", getenv("HOME")};
  for (; *arguments; arguments++) {
    const char* value = strchr(*arguments, '=');
    if (strchr(*arguments, '/')) names.push_back(value ? value + 1 : *arguments);
  }
  Paths folders = {working_folder};
  for (const char* name : names) {
    std::error_code error;
    fs::path path = fs::weakly_canonical(name ? name : "", error);
    if (!fs::is_directory(path, error)) path = path.parent_path();
    if (path.is_absolute() && access(path.c_str(), W_OK) == 0) folders.push_back(path);
  }
  return folders;
}

// Returns the method, and leaves the process in its private working folder.
std::string protect_files(const Paths& kept, char** arguments) {
  const fs::path folder = fs::current_path(), &scratch = kept[0];
  const Paths wanted = wanted_folders(folder, arguments);
  const bool is_sealed = seal_mounts(kept);
  if (is_sealed && overlay_folders(wanted, kept)) {
    fs::current_path(folder);
    return "overlay";
  }
  const bool is_guarded = is_sealed || has_landlock();
  fs::remove_all(scratch / "files");
  if (auto problem = copy_working_folder(folder, scratch, is_guarded); !problem.empty())
    throw std::runtime_error(problem);
  const fs::path copy = private_place(scratch, folder);
  fs::current_path(copy);
  fs::create_directory(scratch / "tmp");
  setenv("PWD", copy.c_str(), 1);
  setenv("TMPDIR", (scratch / "tmp").c_str(), 1);
  if (!is_guarded) return "unguarded copy";
  if (!is_sealed && !restrict_writes(kept, folder))
    throw std::runtime_error(std::string("Landlock refuses its rules: ") + strerror(errno));
  return "copy";
}

}  // namespace

int main(int, char** words) {
  Paths kept;
  while (strcmp(*++words, "--")) kept.push_back(*words);
  char** command = words + 1;
  try {
    const std::string method = protect_files(kept, command + 1);
    std::ofstream(kept[0] / "method") << method;
  } catch (const std::exception& error) {
    std::ofstream(kept[0] / "refusal") << error.what();
    return kRefused;
  }
  execvp(command[0], command);
  perror(command[0]);
  return kNotStarted;
}
