#include "fovea/train/run_folder.h"

#include <algorithm>
#include <array>
#include <vector>

#include "fovea/base/files/folder_lock.h"
#include "fovea/base/files/partial_files.h"
#include "fovea/base/process_group.h"

namespace fovea {
namespace {

namespace fs = std::filesystem;

void remove_partial_files(const Path& folder) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const Path& path = entry.path();
    if (is_partial_file(path) && !has_live_writer(path)) {
      fs::remove(path, ignored);
    }
    // A folder with a lock of its own may be in use.
    const bool is_followed = !entry.is_symlink(ignored) || path == checkpoint_folder(folder);
    if (entry.is_directory(ignored) && is_followed && !fs::exists(path / kLockName, ignored)) {
      remove_partial_files(path);
    }
  }
}

bool has_run_config(const Path& folder) {
  constexpr std::size_t kSearchedBytes = std::size_t{1} << 16U;
  const Path config = folder / "config.toml";
  std::error_code ignored;
  return fs::is_regular_file(config, ignored) &&
         ("\n" + read_file_start(config, kSearchedBytes)).find("\nrun-format") != std::string::npos;
}

}  // namespace

RunFolder::RunFolder(const Path& path) : path_(absolute_path(path)) {
  if (is_first_process()) {
    lock_ = lock_folder(path_, path_.string() + ": the run folder");
    remove_partial_files(path_);
  }
}

RunFolder::~RunFolder() { unlock_folder(lock_); }

void RunFolder::clear() const {
  require_folder_still_ours(path_);
  std::vector<Path> entries(fs::directory_iterator(path_), fs::directory_iterator{});
  // The settings go last, so that a kill on the way leaves a folder that can still be cleared.
  std::ranges::partition(entries,
                         [](const Path& entry) { return entry.filename() != "config.toml"; });
  for (const Path& entry : entries) {
    if (entry.filename() != kLockName) {
      fs::remove_all(entry);
    }
  }
}

bool is_run_folder(const Path& path) {
  const auto has = [&](const char* name) { return fs::exists(path / name); };
  // A copy may have lost the hidden file. Users keep the settings and the split to repeat a run.
  constexpr std::array signs = {"data.json", "result.json", "best.safetensors", "fold-1",
                                "report/start.json"};
  return has_run_config(path) &&
         (has(kLockName) || (has("split.csv") && std::ranges::any_of(signs, has)));
}

bool is_unused_folder(const Path& path) {
  if (!fs::is_directory(path)) {
    return !fs::exists(path);
  }
  return std::ranges::all_of(fs::directory_iterator(path), [](const fs::directory_entry& entry) {
    return entry.path().filename() == kLockName || is_partial_file(entry.path());
  });
}

}  // namespace fovea
