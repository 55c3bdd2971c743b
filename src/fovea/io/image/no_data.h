#pragma once

#include <cmath>
#include <limits>

#include "fovea/io/image/image.h"

namespace fovea {

/// For a reader that has turned its file's fill values into NaN.
inline constexpr NoData kNanIsNoData{std::numeric_limits<float>::quiet_NaN(),
                                     std::numeric_limits<float>::quiet_NaN()};

inline bool is_no_data(float value, const NoData& no_data) {
  return std::isnan(value) || (value >= no_data.low && value <= no_data.high);
}

/// Marks the values that are `described.no_data` in `missing`, and gives them, in place, the
/// darkest value of their channel that is data. So they widen no range, and a network sees black.
/// Values that a decoder has marked already, from a file's own mask, are treated alike.
void set_aside_no_data(Image& image);

/// The part of `no_data` that values of the type can be; nothing if there is none.
std::optional<NoData> no_data_within(at::ScalarType type, const std::optional<NoData>& no_data);
/// The one value that a file of that type should hold for it.
std::optional<float> no_data_mark(at::ScalarType type, const std::optional<NoData>& no_data);

/// Before writing: puts `mark` in place wherever `missing`, and in whole numbers nowhere else, as
/// resampling overshoots. Both are contiguous and of one shape.
void put_no_data(const at::Tensor& pixels, const at::Tensor& missing, float mark);

}  // namespace fovea
