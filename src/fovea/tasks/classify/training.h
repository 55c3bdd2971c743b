#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fovea/tasks/classify/data/reader.h"
#include "fovea/tasks/classify/model/model_options.h"
#include "fovea/tasks/classify/model/starting_weights.h"
#include "fovea/tasks/classify/task.h"
#include "fovea/workflow/task_kind.h"

namespace fovea::classify {

/// Each field is explained by its option's help.
struct TrainingOptions {
  CatalogOptions columns;
  ModelOptions model;
  EncoderOptions encoder;
  PoolOptions pool;
  nn::Focus focus;
  double mixup = 0;
  std::vector<std::string> ratios;
  bool one_per_group = false;
  ScoreOptions scoring;
  std::string method;
  std::string fusion;
  bool calibrate = false;

  bool asks_for_calibration() const {
    return calibrate || !ThresholdRule(scoring.threshold).aim.empty();
  }
};

void declare_options(OptionSet& options, TrainingOptions& training);

/// Settles the options that follow from the starting weights.
std::shared_ptr<Reader> training_reader(const Job& job, TrainingOptions& options,
                                        const StartingPoint& start);
/// Settles the rest, and reports what speaks against training.
void plan_training(const Job& job, const Fit& fit, const Plan& plan, TrainingOptions& options,
                   const StartingPoint& start);
FitPlan plan_fit(const Job& job, const Fit& fit, const TrainingOptions& options,
                 const StartingPoint& start);

}  // namespace fovea::classify
