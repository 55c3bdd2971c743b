#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fovea/tasks/classify/data/partition.h"
#include "fovea/tasks/classify/model/model_spec.h"
#include "fovea/workflow/training_session.h"

namespace fovea::classify {

/// What `--init` and `--pretrained` bring.
struct StartingPoint {
  /// Where `--init` is one of our classifiers.
  std::optional<ModelSpec> earlier;
  /// ImageNet weights, downloaded or given, of which only the backbone is taken.
  bool imagenet = false;
  bool trained = false;
};

StartingPoint inspect_start(const InitOptions& init);

void load_starting_weights(TrainingSession& session, const StartingPoint& start,
                           const Architecture& architecture, Network& network);

/// A `split_leak` if the run that made `--init` trained on samples that this one scores.
std::vector<Finding> leaks_from_earlier_run(const InitOptions& init, const Study& study,
                                            const std::vector<std::int64_t>& scored);

}  // namespace fovea::classify
