#pragma once

#include <map>
#include <memory>

#include "fovea/tasks/classify/model/classifier.h"
#include "fovea/tasks/classify/model/starting_weights.h"
#include "fovea/tasks/classify/task.h"

namespace fovea::classify {

/// A last layer for the features of the starting weights. It keeps those features, so that all
/// folds of a run share one pass over the images.
class Probe {
 public:
  explicit Probe(const StartingPoint& start) : start_(start) {}

  /// On `plan.inner.cases`.
  LinearFit fit(const Job& job, const Study& study, const FitPlan& plan);
  /// After fit(): the whole network's, with that last layer.
  StateDict weights_with(const LinearModel& head) const;

 private:
  at::Tensor features_of(const Job& job, const Study& study, const FitPlan& plan);

  const StartingPoint& start_;
  std::shared_ptr<Network> frozen_;
  /// What the features depend on beside the weights.
  std::string prepared_as_;
  std::map<std::int64_t, at::Tensor> features_;
};

}  // namespace fovea::classify
