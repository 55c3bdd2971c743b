#pragma once

#include <string>
#include <vector>

#include "fovea/base/options/options.h"
#include "fovea/tasks/detect/augmentation.h"
#include "fovea/tasks/detect/data/labels.h"
#include "fovea/tasks/detect/model/ensemble.h"
#include "fovea/tasks/detect/scores/average_precision.h"
#include "fovea/workflow/job.h"

namespace fovea::detect {

/// The task's own options, for all commands. Each is explained by its help, in options.cpp.
struct Options {
  Architecture architecture;
  Preprocessing preprocessing;
  LabelSettings labels;
  std::string augment = "varied";
  bool mirror = true;
  BoxRules rules;
  DecodeSettings decoding;
  ScoringSettings scoring;
  std::string tile_names = "auto";
  Path draw;
  bool merge = false;
  bool ignore_unlisted = false;
};

void declare_options(OptionSet& set, Options& options, Command command);
/// What `fovea tile` shares with the task.
void declare_options(OptionSet& set, LabelSettings& labels);
void declare_tiling_options(OptionSet& set, Tiling& tiling, const std::string& default_text = "");

/// `stored`, with whatever the user gave in its place.
Preprocessing overridden(Preprocessing stored, const Options& options, const OptionSet& set);
/// The first model's, overridden by what `set` was given. The models must agree on how an image
/// reaches them.
ModelSpec shared_spec(const Job& job, const Options& options, const OptionSet& set);

}  // namespace fovea::detect
