#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fovea/base/options/options.h"
#include "fovea/data/study/split.h"
#include "fovea/train/machine.h"
#include "fovea/weights/model_file.h"

namespace fovea {

/// Which data to read and how to divide them: the options that every task shares.
struct DataOptions {
  Path data;
  /// Empty: validation data are split off `data`.
  Path val;
  double val_fraction = 0.2;
  double test_fraction = 0;
  Path split;
  /// Leaves out, and counts, samples that are missing or do not decode.
  bool skip_unreadable = false;
  bool accept_truncated = false;
};

/// `--val`, the fractions and `--split`, then declare_reading_options().
void declare_options(OptionSet& options, DataOptions& data);
/// `--skip-unreadable` and `--accept-truncated`.
void declare_reading_options(OptionSet& options, DataOptions& data);

struct CheckRequest {
  DataOptions data;
  Machine machine;
};

/// What `eval` and `predict` share.
struct ModelRequest {
  /// MODEL, then each `--with`; all of one task. A built-in model such as "bicubic" has no
  /// weights, and its name under `info.architecture["name"]`.
  std::vector<ModelFile> models;
  /// The run folder, when MODEL is one.
  Path run;
  Machine machine;
  std::int64_t seed = 0;
  /// Unset: the task's choice.
  std::optional<std::int64_t> batch_size;
  /// Tells which options the user gave.
  const OptionSet* options = nullptr;
};

struct EvalRequest : ModelRequest {
  /// With `subset`, these and the task's own options come from the run's config.toml, and `split`
  /// is its split.csv: read the data as training did, and score the samples of that subset.
  DataOptions data;
  std::optional<Subset> subset;
};

struct PredictRequest : ModelRequest {
  /// Files, or folders of them. Each exists.
  std::vector<Path> inputs;
  /// Only the reading options are set.
  DataOptions data;
  /// Does not exist yet, or is an empty folder, unless `overwrite` or the task resumes predictions.
  Path out;
  bool overwrite = false;
};

struct ImportRequest {
  Path source;
  StateDict weights;
  /// `--model`; empty when not given.
  std::string model;
};

}  // namespace fovea
