#include "fovea/io/image/pixel_canvas.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "fovea/base/error.h"

namespace fovea {
namespace {

constexpr double kBytesPerGigabyte = 1 << 30;

bool exchanges_axes(int orientation) { return orientation >= 5; }

double pixel_count(const StoredShape& shape) {
  return static_cast<double>(shape.frames) * static_cast<double>(shape.height) *
         static_cast<double>(shape.width);
}

std::string size_in_words(const StoredShape& shape) {
  const std::string size = fmt::format("{} x {} pixels", shape.width, shape.height);
  return shape.frames == 1 ? size : fmt::format("{} frames of {}", shape.frames, size);
}

void scatter_items(const void* items, std::int64_t count, std::int64_t item_bytes,
                   std::byte* target, std::int64_t stride) {
  const auto* source = static_cast<const std::byte*>(items);
  if (stride == item_bytes) {
    std::memcpy(target, source, count * item_bytes);
    return;
  }
  for (std::int64_t index = 0; index < count; ++index) {
    std::memcpy(target + index * stride, source + index * item_bytes, item_bytes);
  }
}

}  // namespace

ImagePoint upright_point(ImagePoint stored, int orientation, std::int64_t height,
                         std::int64_t width) {
  ImagePoint point = exchanges_axes(orientation) ? ImagePoint{stored.y, stored.x} : stored;
  if (orientation == 2 || orientation == 3 || orientation == 6 || orientation == 7) {
    point.x = static_cast<double>(width) - point.x;
  }
  if (orientation == 3 || orientation == 4 || orientation == 7 || orientation == 8) {
    point.y = static_cast<double>(height) - point.y;
  }
  return point;
}

ImageShape upright_shape(const StoredShape& stored) {
  const bool turned = exchanges_axes(stored.orientation);
  return {stored.frames, turned ? stored.width : stored.height,
          turned ? stored.height : stored.width, stored.channels, stored.orientation};
}

void require_within_limits(const StoredShape& shape, std::int64_t value_bytes) {
  if (shape.frames < 1 || shape.height < 1 || shape.width < 1 || shape.channels < 1) {
    throw InputError("the header declares an empty image: {} with {} channels",
                     size_in_words(shape), shape.channels);
  }
  if (std::max({shape.frames, shape.height, shape.width}) > kMaxImageSide ||
      pixel_count(shape) > static_cast<double>(kMaxImagePixels)) {
    throw InputError("the header declares {}; the limit is {} pixels in all and {} a side",
                     size_in_words(shape), kMaxImagePixels, kMaxImageSide);
  }
  if (shape.channels > kMaxImageChannels) {
    throw InputError("the header declares {} channels; the limit is {}", shape.channels,
                     kMaxImageChannels);
  }
  const double bytes = pixel_count(shape) * static_cast<double>(shape.channels * value_bytes);
  if (bytes > static_cast<double>(kMaxImageBytes)) {
    throw InputError("{} with {} channels would take {:.1f} GB; the limit is {} GB",
                     size_in_words(shape), shape.channels, bytes / kBytesPerGigabyte,
                     kMaxImageBytes >> 30);
  }
}

void require_plausible_size(double decoded_bytes, double stored_bytes, double best_ratio) {
  if (decoded_bytes > stored_bytes * best_ratio) {
    throw InputError(
        "truncated or damaged: the header declares {:.0f} bytes of pixels, which {:.0f} bytes in "
        "the file cannot hold",
        decoded_bytes, stored_bytes);
  }
}

PixelCanvas::PixelCanvas(const StoredShape& shape, at::ScalarType type) : shape_(shape) {
  const auto value_bytes = static_cast<std::int64_t>(at::elementSize(type));
  require_within_limits(shape, value_bytes);
  pixel_bytes_ = shape.channels * value_bytes;
  const ImageShape upright = upright_shape(shape);
  try {
    pixels_ = at::empty({upright.frames, upright.height, upright.width, upright.channels}, type);
  } catch (const std::exception&) {
    throw InputError("{} need {:.1f} GB of memory, which is more than this process can get",
                     size_in_words(shape),
                     pixel_count(shape) * static_cast<double>(pixel_bytes_) / kBytesPerGigabyte);
  }
  const auto offset = [&](double column, double row) {
    const ImagePoint centre =
        upright_point({column + 0.5, row + 0.5}, shape.orientation, upright.height, upright.width);
    return (std::llround(centre.y - 0.5) * upright.width + std::llround(centre.x - 0.5)) *
           pixel_bytes_;
  };
  origin_ = static_cast<std::byte*>(pixels_.data_ptr()) + offset(0, 0);
  row_step_ = offset(0, 1) - offset(0, 0);
  column_step_ = offset(1, 0) - offset(0, 0);
}

std::byte* PixelCanvas::place(std::int64_t frame, std::int64_t row, std::int64_t column) const {
  return origin_ + frame * shape_.height * row_bytes() + row * row_step_ + column * column_step_;
}

void PixelCanvas::put(std::int64_t frame, std::int64_t row, std::int64_t column, std::int64_t count,
                      const void* pixels, std::int64_t step) {
  scatter_items(pixels, count, pixel_bytes_, place(frame, row, column), step * column_step_);
}

void PixelCanvas::put_channel(std::int64_t frame, std::int64_t row, std::int64_t column,
                              std::int64_t count, std::int64_t channel, const void* values,
                              std::int64_t channels) {
  const std::int64_t bytes = pixel_bytes_ / shape_.channels;
  scatter_items(values, count, channels * bytes, place(frame, row, column) + channel * bytes,
                column_step_);
}

void store_values(std::span<const double> values, at::ScalarType type, void* target) {
  const auto store = [&]<typename Value>(Value* first) {
    std::ranges::transform(values, first, [](double value) { return static_cast<Value>(value); });
  };
  if (type == at::kByte) {
    store(static_cast<std::uint8_t*>(target));
  } else if (type == at::kUInt16) {
    store(static_cast<std::uint16_t*>(target));
  } else if (type == at::kInt) {
    store(static_cast<std::int32_t*>(target));
  } else {
    store(static_cast<float*>(target));
  }
}

Image PixelCanvas::image() const { return {.pixels = pixels_, .orientation = shape_.orientation}; }

}  // namespace fovea
