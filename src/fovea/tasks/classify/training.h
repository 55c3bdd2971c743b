#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fovea/tasks/classify/data/pool.h"
#include "fovea/tasks/classify/model/model_options.h"
#include "fovea/workflow/training_session.h"

namespace fovea::classify {

/// Each field is explained by its option's help.
struct TrainingOptions {
  CatalogOptions columns;
  std::string twins = "auto";
  std::optional<int> folds;
  ModelOptions model;
  bool raw_features = false;
  PoolOptions pool;
  nn::Focus focus;
  double mixup = 0;
  std::vector<std::string> ratios;
  bool one_per_group = false;
  ScoreOptions scoring;
};

/// The options of `check`: those that say how the data are read.
void declare_data_options(OptionSet& options, TrainingOptions& training);
void declare_options(OptionSet& options, TrainingOptions& training);

Audit check_data(const CheckRequest& request, TrainingOptions& options);

/// Fills in `options` with what it chooses.
Json train_classifier(TrainingSession& session, TrainingOptions& options);

}  // namespace fovea::classify
