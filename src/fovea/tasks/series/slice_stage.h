// Training on the images themselves: the slice model is a run of `classify` with the same data and
// split, and each fold of the series reads the features of that run's fold.
#pragma once

#include <string>
#include <vector>

#include "fovea/workflow/train/train_options.h"

namespace fovea::series {

/// Each field is explained by its option's help.
struct SliceStage {
  Path run;
  Path config;
};

void declare_options(OptionSet& options, SliceStage& stage);

/// As TaskKind::earlier_stage(). It sets `stage.run` if it asks for one.
std::vector<std::string> slice_stage_words(SliceStage& stage, TrainOptions& train,
                                           const OptionSet& options);

}  // namespace fovea::series
