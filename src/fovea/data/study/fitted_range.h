#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "fovea/data/study/audit/image_facts.h"
#include "fovea/data/transform/intensity.h"

namespace fovea {

enum class RangeRule : std::uint8_t {
  /// From the lowest value to the highest. Nothing if they are the same.
  extremes,
  /// From 0, or from the lowest value if that is negative, to the highest.
  from_zero,

};

/// {low, high} for stated_range(), or {} if no image is in the scope. `images` are the training
/// cases'.
std::vector<double> fit_range(std::span<const ImageFacts> images, RangeScope scope, RangeRule rule);

/// The least 2^n that holds a magnitude; for integers, 2^n - 1 and at least 255.
double power_of_two_range(at::ScalarType type, double largest_magnitude);

}  // namespace fovea
