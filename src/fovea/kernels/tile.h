#pragma once

#include <cstdint>

#include "fovea/kernels/range.h"

namespace fovea::kernels {

/// Some rows and channels of a map [rows, channels], in the map itself or in scratch memory.
struct Tile {
  Range rows;
  Range channels;
  float* data = nullptr;  ///< The first of these channels in the first of these rows.
  int64_t stride = 0;     ///< From row to row.
  bool is_in_map = false;

  /// `row` counts from the start of the map.
  float* row(int64_t row) const { return data + (row - rows.begin) * stride; }
  bool lies_in(const float* map) const { return is_in_map && data == map + rows.begin * stride; }
};

/// Whole rows of a map. Only read them if the map is constant.
inline Tile rows_of(const float* map, int64_t channels, Range rows) {
  return {rows, {0, channels}, const_cast<float*>(map) + rows.begin * channels, channels, true};
}

}  // namespace fovea::kernels
