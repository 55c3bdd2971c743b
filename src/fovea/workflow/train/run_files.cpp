#include "fovea/workflow/train/run_files.h"

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/text.h"
#include "fovea/train/run_folder.h"
#include "fovea/workflow/train/run_config.h"

namespace fovea {
namespace {

namespace fs = std::filesystem;

const std::vector<std::string> kRunFilePatterns = {"history.csv",
                                                   "steps.csv",
                                                   "split.csv",
                                                   "data.json",
                                                   "log.txt",
                                                   kStartingScoresName,
                                                   "best.safetensors",
                                                   "last.safetensors",
                                                   "ema.safetensors",
                                                   "average.safetensors",
                                                   "epochs/epoch-*.safetensors",
                                                   "checkpoints/step-*.ckpt",
                                                   "checkpoints/step-*.damaged",
                                                   "report.html",
                                                   "report/start.json",
                                                   "report/material.json",
                                                   "tensorboard/*events.out.tfevents.*.fovea"};

/// Charts have the names of any metrics, and users keep their own beside them.
bool is_own_chart(const std::string& name, const Path& file) {
  return matches_pattern(name, "plots/*.svg") &&
         matches_pattern(read_file_start(file, 400), R"(<svg xmlns=*fill="#39424e" role="img"*)");
}

std::string without_fold(const std::string& name) {
  return matches_pattern(name, "fold-*/*") && parse_integer(name.substr(5, name.find('/') - 5))
             ? name.substr(name.find('/') + 1)
             : name;
}

}  // namespace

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
  std::vector<Path> own;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(run)) {
    const std::string name = without_fold(entry.path().lexically_relative(run).generic_string());
    const auto fits = [&](const std::string& pattern) { return matches_pattern(name, pattern); };
    const Path folder = entry.path().parent_path();
    const bool is_old_fold_lock = name == ".fovea-lock" && folder != run && folder != run / part;
    if (entry.is_regular_file() && !entry.is_symlink() &&
        (is_old_fold_lock || std::ranges::any_of(kRunFilePatterns, fits) ||
         std::ranges::any_of(task_files, fits) || is_own_chart(name, entry.path()))) {
      own.push_back(entry.path());
    }
  }
  for (const Path& file : own) {
    fs::remove(file);
    // This stops at the first folder that still holds something.
    std::error_code not_empty;
    for (Path folder = file.parent_path(); folder != run && fs::remove(folder, not_empty);) {
      folder = folder.parent_path();
    }
  }
}

}  // namespace fovea
