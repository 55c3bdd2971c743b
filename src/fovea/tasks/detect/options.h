#pragma once

#include <string>
#include <vector>

#include "fovea/tasks/detect/augmentation.h"
#include "fovea/tasks/detect/data/labels.h"
#include "fovea/tasks/detect/model/ensemble.h"
#include "fovea/tasks/detect/scores/average_precision.h"
#include "fovea/workflow/task_commands.h"

namespace fovea::detect {

/// The task's own options, for all commands. Each is explained by its help, in options.cpp.
struct Options {
  Architecture architecture;
  Preprocessing preprocessing;
  LabelSettings labels;
  std::string augment = "light";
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

/// Keeps the overlap to a third of a small tile.
int usual_overlap(int tile_size);

/// `stored`, with whatever the user gave in its place.
Preprocessing overridden(Preprocessing stored, const Options& options, const OptionSet& set);
/// The first model's settings, overridden. The models must agree on how an image reaches them.
ModelSettings shared_settings(const std::vector<ModelFile>& models, const Options& options,
                              const OptionSet& set);

}  // namespace fovea::detect
