#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/base/random.h"

namespace fovea::classify {

/// Draws an epoch's samples with some classes more or less often than once.
class RatioSampler {
 public:
  /// `ratios`: "CLASS=RATIO", or "none=RATIO" for the rows without a positive label. A row comes
  /// up under each ratio that covers it, and once if none does. `targets` are as targets_of()
  /// gives them. With `groups`, one per row, each draw is first thinned to one row per group.
  RatioSampler(const std::vector<std::string>& ratios, const std::vector<std::string>& classes,
               const at::Tensor& targets, const std::vector<std::int64_t>& groups = {});

  /// Shuffled, and equally long for every key.
  std::vector<std::int64_t> order(Key key) const;

 private:
  struct Source {
    double ratio = 1;
    /// One row is taken from each.
    std::vector<std::vector<std::int64_t>> units;
  };

  void add_source(double ratio, const at::Tensor& covered, const std::vector<std::int64_t>& groups);

  std::vector<Source> sources_;
};

}  // namespace fovea::classify
