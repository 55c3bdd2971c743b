#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "fovea/base/options/options.h"
#include "fovea/data/study/data_options.h"
#include "fovea/train/machine.h"
#include "fovea/weights/model_file.h"

namespace fovea {

/// `check` counts as `train`: it takes the same options, and goes the same way up to the first
/// step.
enum class Command : std::uint8_t { train, eval, predict, score, import_weights, example };

/// Where a new run's weights come from.
struct InitOptions {
  Path file;
  bool partial = false;
  bool pretrained = false;
  bool carry_on = false;
  std::optional<std::int64_t> finished_epochs;
};

/// Each field is explained by its option's help.
struct ScoringOptions {
  int resamples = 1000;
  std::vector<std::string> by;
};

/// What a command was asked to do, beside the task's own options.
struct Job {
  Command command = Command::train;
  /// Tells which options the user gave, and suggests values for the others.
  const OptionSet* options = nullptr;
  DataOptions data;
  Machine machine;
  std::int64_t seed = 0;
  ScoringOptions scoring;
  /// Samples per forward pass of a Model. Unset: the task's choice.
  std::optional<std::int64_t> batch_size;

  /// MODEL and each `--with`, all of one task; or what `train` has just trained. A built-in model
  /// such as "bicubic" has no weights, and its name under `info.architecture["name"]`.
  std::vector<ModelFile> models;
  /// In `eval --subset`: the run's config.toml has filled in `data` and the task's options of
  /// `train`, so that the data are read as they were then.
  bool reads_like_its_run = false;

  /// In `score`: PREDICTIONS, which may record how the truth is to be read.
  Path predictions;

  /// In `train`: the time budget, which may also size the network.
  std::optional<double> minutes;
  InitOptions init;
  /// What `--init` holds. The task is empty for weights that are no model file of ours.
  std::optional<ModelFile> start;
};

void declare_resamples_option(OptionSet& options, ScoringOptions& scoring);
/// That, and `--by`.
void declare_options(OptionSet& options, ScoringOptions& scoring);

}  // namespace fovea
