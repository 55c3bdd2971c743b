// Whether two images that should show the same thing do.
#pragma once

#include <ATen/core/Tensor.h>

#include <array>
#include <cstdint>
#include <vector>

#include "fovea/base/files/files.h"
#include "fovea/data/study/findings.h"

namespace fovea {

struct PairContent {
  Path input;
  Path target;
  /// Of their coarse outlines. 1 where both are flat.
  double correlation = 1;
  /// How far right and down the input lies, in its pixels, if that clearly fits better.
  std::array<std::int64_t, 2> shift{};
  /// The input's contrast over the target's.
  double gain = 1;
  /// The input's mean above the target's, in the target's standard deviations.
  double offset = 0;
};

/// Both are float32 [height, width], of one size, and 1 for white. Leaves the paths empty.
PairContent compare_content(const at::Tensor& input, const at::Tensor& target);

/// Warnings of other scenes, shifts and other units. A pair is also judged beside the others.
Findings pair_content_findings(const std::vector<PairContent>& pairs);

}  // namespace fovea
