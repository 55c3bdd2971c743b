#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "fovea/tasks/superres/data/pairs.h"
#include "fovea/tasks/superres/model/network.h"
#include "fovea/tasks/superres/options.h"
#include "fovea/workflow/job.h"

namespace fovea::superres {

/// What the weights of `--init` say of the network to train.
struct StartingPoint {
  Architecture architecture;
  /// Only Fovea's own model files say these.
  std::optional<DataRange> range;
  std::optional<double> network_range;
};

/// Empty without `--init`, and with `--init-partial`.
std::optional<StartingPoint> starting_point(const Job& job);

/// `--scale`, else those of `--init` or of an MDSR. Empty where the data decide.
std::vector<int> scales_to_train(const Options& options, const Job& job);

/// Decides the options that describe the network. Throws InputError for one that cannot be built
/// or trained.
void settle_network_options(Options& options, const Job& job, std::int64_t image_channels);

/// With random weights, and with all frozen that is not to learn.
std::shared_ptr<Network> make_network(const Options& options, const Pairs& pairs,
                                      const Indices& training, std::int64_t seed);

}  // namespace fovea::superres
