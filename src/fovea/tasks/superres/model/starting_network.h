#pragma once

#include <memory>
#include <optional>
#include <string>

#include "fovea/tasks/superres/data/training_data.h"
#include "fovea/workflow/training_session.h"

namespace fovea::superres {

/// What `--init` names.
struct StartingWeights {
  std::string source;
  StateDict weights;
  Architecture architecture;
  /// Only Fovea's own model files say these.
  std::optional<DataRange> range;
  std::optional<double> network_range;
};

/// Empty without `--init`, with `--init-partial`, and when a checkpoint will replace the weights.
std::optional<StartingWeights> read_starting_weights(const TrainingSession& session);

/// Decides the options that describe the network, except for channels that only the images can
/// tell. Throws InputError for a network that cannot be built or trained.
void settle_network_options(Options& options, const TrainingSession& session,
                            const std::optional<StartingWeights>& start);

/// With its starting weights, and with all frozen that is not to learn.
std::shared_ptr<Network> make_starting_network(const Options& options, const TrainingData& data,
                                               const std::optional<StartingWeights>& start,
                                               std::int64_t seed);

}  // namespace fovea::superres
