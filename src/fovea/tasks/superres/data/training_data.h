#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "fovea/tasks/superres/options.h"
#include "fovea/tasks/superres/scores/scoring.h"

namespace fovea::superres {

/// DATA and `--val` as one set, divided into subsets.
struct TrainingData {
  std::shared_ptr<const ImageSet> images;
  Scoring scoring;
  /// One for each source; empty for one that a split file leaves out.
  std::vector<std::optional<Subset>> subsets;
  std::vector<Finding> findings;

  std::vector<std::int64_t> sources_in(Subset subset) const;
  SplitTable split_table() const;
};

/// `--scale`, else the scale of the pairs in `folder`, else 2.
std::vector<int> scales_for_data(const Options& options, const Path& folder);

/// Reads and audits the data at `options.scales`, for `options.channels` if that is set.
TrainingData read_training_data(const Options& options, const DataOptions& data,
                                const Reading& reading, std::int64_t seed);

}  // namespace fovea::superres
