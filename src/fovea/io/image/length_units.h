#pragma once

#include <optional>
#include <string_view>

namespace fovea {

inline constexpr double kMillimetresPerInch = 25.4;

/// Of a length unit as ImageJ, OME or NRRD spell it. Nothing for "pixel" and the like.
std::optional<double> millimetres_per(std::string_view unit);

}  // namespace fovea
