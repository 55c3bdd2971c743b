#pragma once

#include <algorithm>
#include <cstdint>

#include "fovea/kernels/conv/steps.h"

namespace fovea::kernels {

/// The sizes of a Panels. Panels lie an odd number of rows apart, to fall into different cache
/// sets.
struct PanelLayout {
  PanelLayout(const ConvSteps& steps, int64_t rows, int64_t columns)
      : panel_stride((std::max<int64_t>(rows, 2) | 1) * steps.panel),
        floats(parts_of(columns, steps.panel) * panel_stride) {}

  Panels at(float* data) const { return {data, panel_stride}; }

  int64_t panel_stride;
  int64_t floats;
};

/// The length of nearly equal pieces of `total`, in whole panels and not above `most`.
inline int64_t even_piece(const ConvSteps& steps, int64_t total, int64_t most) {
  const int64_t pieces = std::max<int64_t>(parts_of(total, most), 1);
  return std::max<int64_t>(parts_of(parts_of(total, pieces), steps.panel), 1) * steps.panel;
}

/// A window that is one pixel, at each pixel.
inline Window each_pixel(int64_t height, int64_t width) { return {height, width, height, width}; }

}  // namespace fovea::kernels
