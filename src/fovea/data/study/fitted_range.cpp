#include "fovea/data/study/fitted_range.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace fovea {

std::vector<double> fit_range(std::span<const ImageFacts> images, RangeScope scope,
                              RangeRule rule) {
  double low = std::numeric_limits<double>::infinity();
  double high = -low;

  for (const ImageFacts& image : images) {
    if (image.readable && is_in_scope(scope, image.type, image.full_scale)) {
      low = std::min(low, image.minimum);
      high = std::max(high, image.maximum);
    }
  }
  if (low > high || (rule == RangeRule::extremes && low == high)) {
    return {};
  }

  low = rule == RangeRule::from_zero ? std::min(low, 0.0) : low;
  return {low, high > low ? high : low + 1};
}

double power_of_two_range(at::ScalarType type, double largest_magnitude) {
  if (type == at::kFloat) {
    return largest_magnitude > 0 ? std::exp2(std::ceil(std::log2(largest_magnitude))) : 1;
  }
  return std::max(std::exp2(std::ceil(std::log2(largest_magnitude + 1))) - 1, 255.0);
}

}  // namespace fovea
