#pragma once

#include <string>
#include <vector>

#include "fovea/base/files/files.h"

namespace fovea {

/// What an earlier model scored before the first step.
inline constexpr const char* kStartingScoresName = "starting_scores.json";

/// Where runs without `--out` go.
inline constexpr const char* kRunsFolder = "runs";

/// "fold-1" for 0.
std::string fold_name(std::size_t fold);

/// The run itself, or each of its folds. Throws InputError if a fold is still to finish.
std::vector<Path> model_folders(const Path& run);

/// By its content: charts have the names of any metrics, and users keep their own beside them.
bool is_own_chart(const Path& file);

/// Removes what Fovea wrote in a run's folder, and nothing else. `task_files` are patterns of what
/// its task adds. config.toml stays, to be replaced, so that the folder is a run at every moment.
/// So does the lock of `part`, in which the new run has begun.
void remove_run_files(const Path& run, const std::string& part,
                      const std::vector<std::string>& task_files);

/// Makes runs/TASK-TIME, or TASK-TIME-2 and so on if other runs began in the same second.
Path make_new_run_folder(const std::string& task);

/// "20250131-174502".
std::string local_time_text();

}  // namespace fovea
