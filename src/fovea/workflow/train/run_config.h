#pragma once

#include <optional>
#include <string>

#include "fovea/base/json/json.h"
#include "fovea/base/options/options.h"
#include "fovea/workflow/train/train_options.h"

namespace fovea {

inline constexpr int kRunFormatVersion = 2;

/// Keys of a configuration file that describe the file, and are not options.
inline const std::vector<std::string> kConfigHeaderKeys = {"run-format", "task", "run-folder"};

/// The task that a configuration file is for; empty if it does not say. A newer format is refused.
std::string configured_task(const Path& config);

/// 0 for a file that no run wrote.
std::int64_t configured_format(const Path& config);

/// If the file is a run's and its folder has moved, each path that it gave moves along, as long as
/// something is there.
void follow_moved_run(const Path& config, OptionSet& options);

void require_run_of_task(const Path& run, const std::string& task);

/// Unsets the stored threads if they were a share of the cores for another number of processes.
void forget_other_share_of_cores(TrainOptions& train);

/// The run whose config.toml holds for this folder, which may be one of its folds; or empty.
Path owning_run(const Path& folder);

/// 0 for a run without folds.
std::int64_t configured_folds(const Path& run);
/// DATA, where the run last saw it.
Path configured_data(const Path& run);

/// The content of a run's config.toml.
std::string run_config_text(const std::string& task, const Path& run, const OptionSet& options);

/// Fills `options` from the run's config.toml. What the user gave must agree with it, apart from
/// the machine, the saving and a greater length. Returns whether the length is greater. `kind` is
/// null for a user's own network.
bool apply_run_config(const Path& run, OptionSet& options, TrainOptions& train, TaskKind* kind);

/// Whether the option says where the work runs, and not what it is.
bool is_about_machine(const Option& option);

/// Throws InputError on each process whose options would not give rank 0's results. Paths may
/// differ from machine to machine.
void require_same_options(const OptionSet& options);

/// What a finished run printed, from its result.json; empty while it is unfinished.
std::optional<Json> read_run_result(const Path& run);
void write_run_result(const Path& run, const Json& result);
void remove_run_result(const Path& run);

}  // namespace fovea
