#include "fovea/workflow/train/run_files.h"

#include <fmt/chrono.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>

#include "fovea/base/error.h"
#include "fovea/base/files/file_errors.h"
#include "fovea/base/files/file_names.h"
#include "fovea/base/files/folder_lock.h"
#include "fovea/base/files/permissions.h"
#include "fovea/base/text/text.h"
#include "fovea/report/table_files.h"
#include "fovea/train/run_folder.h"
#include "fovea/workflow/train/run_config.h"

namespace fovea {
namespace {

namespace fs = std::filesystem;

const std::vector<std::string> kRunFileNames = {
    "history.csv",         "steps.csv",        "split.csv",
    "data.json",           "log.txt",          kStartingScoresName,
    "best.safetensors",    "last.safetensors", "ema.safetensors",
    "average.safetensors", "report.html",      "report/start.json",
    "report/material.json"};

/// Only out-of-fold predictions have subfolders, after those of the data.
bool is_task_file(const std::string& name, const std::string& pattern) {
  return matches_pattern(name, pattern) &&
         (name.starts_with("oof/") ||
          std::ranges::count(name, '/') == std::ranges::count(pattern, '/'));
}

/// Finds what Fovea wrote in the folder of a run, or of one of its folds.
struct OwnFiles {
  const std::vector<std::string>& task_files;
  std::vector<Path> found;

  bool is_own(const std::string& name, const Path& file) const {
    const auto fits = [&](const std::string& pattern) { return is_task_file(name, pattern); };
    return std::ranges::count(kRunFileNames, name) > 0 ||
           is_numbered_name(name, "epochs/epoch-", ".safetensors") ||
           is_numbered_name(name, "checkpoints/step-", ".ckpt") ||
           is_numbered_name(name, "checkpoints/step-", ".ckpt.damaged") ||
           matches_pattern(name, "tensorboard/*events.out.tfevents.*.fovea") ||
           std::ranges::any_of(task_files, fits) ||
           (name.starts_with("tables/") && is_own_table(file)) ||
           (matches_pattern(name, "plots/*.svg") && is_own_chart(file));
  }

  /// `start` is what the names in `folder` begin with, such as "epochs/".
  void search(const Path& folder, const std::string& start) {
    std::error_code unreadable;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
      const std::string name = start + entry.path().filename().string();
      if (entry.is_regular_file(unreadable) && is_own(name, entry.path())) {
        found.push_back(entry.path());
      }
      // Users link checkpoints/ to a larger disk, and a new run must not find the old ones there.
      if (entry.is_directory(unreadable) && (!entry.is_symlink() || name == "checkpoints") &&
          !is_run_folder(entry.path())) {
        search(entry.path(), name + "/");
      }
    }
  }
};

}  // namespace

bool is_own_chart(const Path& file) {
  return file.extension() == ".svg" && fs::is_regular_file(file) &&
         matches_pattern(read_file_start(file, 400), R"(<svg xmlns=*fill="#39424e" role="img"*)");
}

std::string fold_name(std::size_t fold) { return fmt::format("fold-{}", fold + 1); }

std::vector<Path> model_folders(const Path& run) {
  const std::int64_t folds = is_run_folder(run) ? configured_folds(run) : 0;
  if (folds == 0) {
    return {run};
  }
  std::vector<Path> folders;
  for (std::int64_t fold = 0; fold < folds; ++fold) {
    folders.push_back(run / fold_name(fold));
    if (!fs::exists(folders.back() / "last.safetensors") && !read_run_result(run)) {
      throw InputError("{}: {} has not finished; `fovea resume` carries on", run.string(),
                       fold_name(fold));
    }
  }
  return folders;
}

void remove_run_files(const Path& run, const std::string& part,
                      const std::vector<std::string>& task_files) {
  // First, as it says that the rest is whole.
  remove_run_result(run);
  OwnFiles own{task_files, {}};
  own.search(run, "");
  const std::int64_t folds = configured_folds(run);
  for (std::int64_t fold = 0; fold < folds; ++fold) {
    const Path folder = run / fold_name(fold);
    own.search(folder, "");
    if (fold_name(fold) != part) {
      own.found.push_back(folder / kLockName);
    }
  }
  for (const Path& file : own.found) {
    remove_until_replaced(file);
    // This stops at the first folder that still holds something.
    for (Path folder = file.parent_path(); folder != run && ::rmdir(folder.c_str()) == 0;) {
      folder = folder.parent_path();
    }
  }
}

Path make_new_run_folder(const std::string& task) {
  const std::string name = fmt::format("{}-{}", task, local_time_text());
  make_folder(kRunsFolder);
  for (int copy = 1;; ++copy) {
    Path run = absolute_path(kRunsFolder) / (copy == 1 ? name : fmt::format("{}-{}", name, copy));
    // Of all who try at once, on any machine, just one succeeds.
    if (::mkdir(run.c_str(), 0777) == 0) {
      return run;
    }
    if (errno != EEXIST) {
      fail_to_write(run);
    }
  }
}

std::string local_time_text() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  ::localtime_r(&now, &local);
  return fmt::format("{:%Y%m%d-%H%M%S}", local);
}

}  // namespace fovea
