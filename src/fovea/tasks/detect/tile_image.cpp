#include "fovea/tasks/detect/tile_image.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "fovea/io/image/no_data.h"
#include "fovea/io/image/pixel_values.h"
#include "fovea/tasks/detect/data/picture.h"

namespace fovea::detect {
namespace {

float highest_whole_value(const Image& image) {
  return image.pixels.scalar_type() == at::kByte ? std::numeric_limits<std::uint8_t>::max()
                                                 : std::numeric_limits<std::uint16_t>::max();
}

/// One value of the image's type that stands for no data, if there is any.
std::optional<float> no_data_value(const Image& image) {
  const std::optional<NoData>& no_data = image.described.no_data;
  if (!no_data) {
    return std::nullopt;
  }
  if (image.pixels.is_floating_point()) {
    return std::isinf(no_data->low) ? no_data->high : no_data->low;
  }
  const float value = std::clamp(std::ceil(no_data->low), 0.0F, highest_whole_value(image));
  return !std::isnan(value) && is_no_data(value, *no_data) ? std::optional(value) : std::nullopt;
}

/// What no inverted value that is data can be.
NoData inverted_no_data(const Image& image, float value, const ValueRange& range) {
  if (image.pixels.is_floating_point()) {
    return kNanIsNoData;
  }
  const auto mirrored = static_cast<float>(range.low + range.high - value);
  const float top = highest_whole_value(image);
  const float stored = mirrored >= 0 && mirrored <= top ? mirrored : top;
  return {stored, stored};
}

void put_no_data(const at::Tensor& pixels, const at::Tensor& missing, float value) {
  const bool* is_missing = missing.const_data_ptr<bool>();
  with_pixel_values(pixels, [&]<typename Value>(const Value* /*of its type*/) {
    auto* values = static_cast<Value*>(pixels.data_ptr());
    const auto mark = static_cast<Value>(value);
    const std::int64_t count = pixels.numel();
    for (std::int64_t at = 0; at < count; ++at) {
      if (is_missing[at]) {
        values[at] = mark;
      } else if (std::is_integral_v<Value> && values[at] == mark) {
        // Rescaling overshoots, and that must not make holes.
        values[at] = static_cast<Value>(mark > 0 ? mark - 1 : 1);
      }
    }
  });
}

}  // namespace

Image with_black_low(Image scene, const std::vector<double>& given) {
  const std::optional<ValueRange> range = stated_range(scene, given, RangeScope::deep);
  if (!range || !range->inverted) {
    return scene;
  }
  const at::Tensor shown = at::empty_like(scene.pixels);
  for_each_strip(scene, [&](std::int64_t top, const Image& strip) {
    shown.narrow(1, top, strip.height()).copy_(with_white_high(strip.pixels, *range));
  });
  const std::optional<float> value = no_data_value(scene);
  scene.described.no_data =
      value ? std::optional(inverted_no_data(scene, *value, *range)) : std::nullopt;
  scene.pixels = shown;
  return scene;
}

TileImage tile_image(const Image& scene, const Tile& tile) {
  const Point origin = origin_of(tile);
  TileImage part{tile_pixels(scene.pixels[0], tile)};
  part.described.place = place_of_part(scene.described.place, origin.x / tile.scale,
                                       origin.y / tile.scale, tile.scale);
  if (const std::optional<float> value = no_data_value(scene)) {
    const at::Tensor missing = scene.missing.defined()
                                   ? scene.missing
                                   : at::zeros({1}, at::kBool).expand(scene.pixels.sizes());
    put_no_data(part.pixels, tile_missing(missing[0], tile, true), *value);
    part.described.no_data = NoData{*value, *value};
  }
  return part;
}

}  // namespace fovea::detect
