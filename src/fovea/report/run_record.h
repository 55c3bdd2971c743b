// All that a run folder tells, read once, for the pages and charts to draw on.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fovea/base/json/json.h"
#include "fovea/report/material.h"
#include "fovea/report/number_table.h"
#include "fovea/report/run_log.h"
#include "fovea/report/scores/declared_metrics.h"

namespace fovea {

/// An interrupted run ended without a word, as after a kill.
enum class RunStage : std::uint8_t { running, finished, stopped, failed, interrupted };

const char* stage_name(RunStage stage);

/// What the training process knows before its folder shows it.
struct RunNews {
  RunStage stage = RunStage::running;
  std::string failure;
  /// Of a finished run.
  Json result;
};

/// A run has one fit without a name, or one for each fold.
struct FitRecord {
  std::string name;
  NumberTable steps;
  NumberTable history;
};

struct RunSetting {
  std::string heading;
  std::string name;
  std::string value;
};

/// No text in it but `folder` holds an absolute path.
struct RunRecord {
  Path folder;
  std::string name;
  std::string task;
  /// The user's code made it, so no command repeats it and nothing audited its data.
  bool is_of_own_code = false;
  RunStage stage = RunStage::interrupted;
  std::vector<RunSetting> settings;
  RunLog log;
  std::vector<FitRecord> fits;
  /// By the names of split.csv.
  std::map<std::string, std::int64_t> subset_sizes;
  /// Equal for runs that are scored on samples of the same names.
  std::uint64_t scored_checksum = 0;
  /// The headline metric. Empty if the run has not said.
  std::string goal;
  DeclaredMetrics declared;
  /// Null where they were not kept.
  Json findings;
  /// Null and empty until the run has finished.
  Json result;
  Material material;
  /// Files that could not be read, each with the cause.
  std::vector<std::string> faults;
  /// It has no names, so its pages give no commands, no log and no findings' messages.
  bool is_anonymous = false;

  /// Empty if the run has no such setting.
  std::string setting(const std::string& key) const;
  bool has_folds() const { return !fits.front().name.empty(); }
};

/// Needs only config.toml. Without `news`, the folder tells how far the run has come.
RunRecord read_run_record(const Path& folder, const std::optional<RunNews>& news = std::nullopt);

/// Keeps what the result will hold only at the end, for the report of an unfinished run.
void write_run_start(const Path& folder, const std::string& goal, const Json& findings,
                     const Json& metric_info);

}  // namespace fovea
