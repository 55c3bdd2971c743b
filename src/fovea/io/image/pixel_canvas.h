#pragma once

#include <ATen/core/Tensor.h>

#include <cstddef>
#include <cstdint>
#include <span>

#include "fovea/io/image/image.h"

namespace fovea {

/// An image's size in the order of its file, before the orientation is applied.
struct StoredShape {
  std::int64_t frames = 1;
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::int64_t channels = 0;
  int orientation = 1;
};

inline constexpr std::int64_t kMaxImageChannels = 65'535;

ImageShape upright_shape(const StoredShape& stored);

/// Throws InputError, without a path, if the image is empty or past a limit.
void require_within_limits(const StoredShape& shape, std::int64_t value_bytes);

/// Throws if `stored_bytes` cannot hold `decoded_bytes` even at the format's best ratio, so that a
/// damaged header never makes a reader allocate what it declares.
void require_plausible_size(double decoded_bytes, double stored_bytes, double best_ratio);

/// The tensor that a decoder fills row by row. Each pixel goes straight to its upright place, so a
/// turned image needs no second copy.
class PixelCanvas {
 public:
  PixelCanvas(const StoredShape& shape, at::ScalarType type);

  /// `count` pixels of the canvas's type, for every `step`th column of a stored row from `column`.
  void put(std::int64_t frame, std::int64_t row, std::int64_t column, std::int64_t count,
           const void* pixels, std::int64_t step = 1);
  void put_row(std::int64_t frame, std::int64_t row, const void* pixels) {
    put(frame, row, 0, shape_.width, pixels);
  }
  /// As put(), with values for only `channels` channels of each pixel, from `channel` on.
  void put_channel(std::int64_t frame, std::int64_t row, std::int64_t column, std::int64_t count,
                   std::int64_t channel, const void* values, std::int64_t channels = 1);

  at::ScalarType type() const { return pixels_.scalar_type(); }
  std::int64_t row_bytes() const { return shape_.width * pixel_bytes_; }
  /// With `pixels` and `orientation` set.
  Image image() const;

 private:
  std::byte* place(std::int64_t frame, std::int64_t row, std::int64_t column) const;

  StoredShape shape_;
  at::Tensor pixels_;
  std::int64_t pixel_bytes_ = 0;
  /// Where the first stored pixel goes, and how far the next row and column are from it, in bytes.
  std::byte* origin_ = nullptr;
  std::int64_t row_step_ = 0;
  std::int64_t column_step_ = 0;
};

/// Writes `values` to `target` as uint8, uint16, int32 or float32. They must fit the type.
void store_values(std::span<const double> values, at::ScalarType type, void* target);

}  // namespace fovea
