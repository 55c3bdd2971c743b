#pragma once

#include <optional>

#include "fovea/tasks/classify/model/model_spec.h"
#include "fovea/workflow/job.h"

namespace fovea::classify {

/// What `--init` and `--pretrained` bring.
struct StartingPoint {
  /// Where `--init` is one of our classifiers.
  std::optional<ModelSpec> earlier;
  bool may_hold_rare_text = false;
  /// ImageNet weights, downloaded or given, of which only the backbone is taken.
  bool imagenet = false;
  bool trained = false;
};

StartingPoint inspect_start(const Job& job);

/// `--pretrained`.
void load_published_weights(Network& network);

/// Loads `job.start`.
void load_starting_weights(const Job& job, const StartingPoint& start, Network& network);
}  // namespace fovea::classify
