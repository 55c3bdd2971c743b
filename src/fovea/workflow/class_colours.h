#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

namespace fovea {

using Colour = std::array<std::uint8_t, 3>;

/// Hues a golden angle apart, so that neighbours in the list differ however long it is.
inline Colour class_colour(std::int64_t label) {
  const double hue = std::fmod(2 + label * 2.292, 6);
  const auto part = [&](double offset) {
    const double k = std::fmod(offset + hue, 6);
    return static_cast<std::uint8_t>(255 - 215 * std::clamp(std::min(k, 4 - k), 0.0, 1.0));
  };
  return {part(5), part(3), part(1)};
}

}  // namespace fovea
