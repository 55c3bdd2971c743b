// From tensors, on any device, to the pictures of a report.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/report/material.h"

namespace fovea {

/// `shown`: [height, width, 1 or 3], from 0 for black to 1 for white. It is shrunk to `longest`
/// pixels a side if it has more.
Panel picture_panel(std::string caption, const at::Tensor& shown, std::int64_t longest);

/// Both grow evenly lighter, so they also read in grey.
enum class Colours : std::uint8_t { values, errors };

struct ColourScale {
  Colours colours = Colours::values;
  double low = 0;
  double high = 1;
};

/// `values` [height, width] in false colour, above a colour bar. What is not finite is grey.
Panel field_panel(std::string caption, const at::Tensor& values, const ColourScale& scale);

/// Up to `wanted` of the indices below `count`, evenly spread from the first to the last.
std::vector<std::int64_t> spread_indices(std::int64_t count, std::int64_t wanted);

}  // namespace fovea
