#include "fovea/tasks/detect/tile_image.h"

#include <ATen/ATen.h>

#include <limits>
#include <optional>

#include "fovea/io/image/no_data.h"
#include "fovea/tasks/detect/data/picture.h"

namespace fovea::detect {
namespace {

float highest_whole_value(const Image& image) {
  return image.pixels.scalar_type() == at::kByte ? std::numeric_limits<std::uint8_t>::max()
                                                 : std::numeric_limits<std::uint16_t>::max();
}

/// One value of the image's type that stands for no data, if there is any.
std::optional<float> no_data_value(const Image& image) {
  return no_data_mark(image.pixels.scalar_type(), image.described.no_data);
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
