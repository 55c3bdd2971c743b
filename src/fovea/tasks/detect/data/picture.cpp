#include "fovea/tasks/detect/data/picture.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <type_traits>

#include "fovea/base/error.h"

namespace fovea::detect {
namespace {

/// The four source pixels of one rescaled pixel, along one axis.
struct CubicTaps {
  std::array<std::int64_t, 4> index{};
  std::array<float, 4> weight{};
};

double cubic_weight(double distance) {
  constexpr double a = -0.75;
  const double d = std::abs(distance);
  return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : a * (((d - 5) * d + 8) * d - 4);
}

std::vector<CubicTaps> cubic_taps(std::int64_t first, std::int64_t count, double scale,
                                  std::int64_t source_side) {
  std::vector<CubicTaps> all(count);
  for (std::int64_t i = 0; i < count; ++i) {
    const double position = (static_cast<double>(first + i) + 0.5) / scale - 0.5;
    for (int tap = 0; tap < 4; ++tap) {
      const double source = std::floor(position) - 1 + tap;
      all[i].index[tap] = std::clamp<std::int64_t>(std::llround(source), 0, source_side - 1);
      all[i].weight[tap] = static_cast<float>(cubic_weight(position - source));
    }
  }
  return all;
}

template <typename Value>
Value stored_value(float value) {
  if constexpr (std::is_integral_v<Value>) {
    const float top = std::numeric_limits<Value>::max();
    return static_cast<Value>(std::lrint(std::clamp(value, 0.0F, top)));
  } else {
    return value;
  }
}

/// `mix` makes one value from the 4 x 4 around its place, and their taps.
template <typename Value>
void resample_tile(const at::Tensor& scene, const Tile& tile, const at::Tensor& target,
                   const auto& mix) {
  const auto from = scene.accessor<const Value, 3>();
  auto to = target.accessor<Value, 3>();
  const auto rows = cubic_taps(tile.top, target.size(0), tile.scale, scene.size(0));
  const auto columns = cubic_taps(tile.left, target.size(1), tile.scale, scene.size(1));
  const std::int64_t channels = scene.size(2);
  for (std::int64_t y = 0; y < std::ssize(rows); ++y) {
    for (std::int64_t x = 0; x < std::ssize(columns); ++x) {
      for (std::int64_t channel = 0; channel < channels; ++channel) {
        const auto source = [&](int down, int across) {
          return from[rows[y].index[down]][columns[x].index[across]][channel];
        };
        to[y][x][channel] = mix(source, rows[y], columns[x]);
      }
    }
  }
}

template <typename Value>
void resample_cubic(const at::Tensor& scene, const Tile& tile, const at::Tensor& target) {
  resample_tile<Value>(scene, tile, target,
                       [](const auto& source, const auto& row, const auto& column) {
                         float sum = 0;
                         for (int down = 0; down < 4; ++down) {
                           float along = 0;
                           for (int tap = 0; tap < 4; ++tap) {
                             along += column.weight[tap] * source(down, tap);
                           }
                           sum += row.weight[down] * along;
                         }
                         return stored_value<Value>(sum);
                       });
}

void resample_missing(const at::Tensor& scene, const Tile& tile, const at::Tensor& target) {
  resample_tile<bool>(scene, tile, target, [](const auto& source, const auto&, const auto&) {
    bool is_missing = false;
    for (int tap = 0; tap < 16; ++tap) {
      is_missing = is_missing || source(tap / 4, tap % 4);
    }
    return is_missing;
  });
}

}  // namespace

at::Tensor chosen_bands(const Image& image, const std::vector<int>& bands) {
  const at::Tensor frame = image.pixels[0];
  if (bands.empty()) {
    return frame.narrow(2, 0, colour_channels(image));
  }
  const at::Tensor chosen = frame.new_empty({image.height(), image.width(), std::ssize(bands)});
  for (std::int64_t i = 0; i < std::ssize(bands); ++i) {
    chosen.select(2, i).copy_(frame.select(2, bands[i] - 1));
  }
  return chosen;
}

void require_valid(const PixelFormat& format) {
  const auto& [bands, range] = format;
  if (bands.size() == 2 || bands.size() > 3 || (!bands.empty() && std::ranges::min(bands) < 1)) {
    throw InputError("--bands is {}, expected one or three channels, counted from 1",
                     json_text(Json(bands)));
  }
  if (range.size() > 2 || (!range.empty() && range.back() <= (range.size() == 2 ? range[0] : 0))) {
    throw InputError("--range is {}, expected WHITE or BLACK,WHITE with white the higher",
                     json_text(Json(range)));
  }
}

void require_one_frame(std::int64_t frames) {
  if (frames != 1) {
    throw InputError("it has {} frames, expected one", frames);
  }
}

void require_usable(const Image& image, const PixelFormat& format) {
  require_one_frame(image.frames());
  const std::int64_t channels = colour_channels(image);
  if (format.bands.empty() && channels != 1 && channels != 3) {
    throw InputError("it has {} channels, expected 1 or 3; choose some with --bands", channels);
  }
  if (!format.bands.empty() && std::ranges::max(format.bands) > image.channels()) {
    throw InputError("it has {} channels, but --bands asks for number {}", image.channels(),
                     std::ranges::max(format.bands));
  }
}

Picture picture_of(const Image& image, const PixelFormat& format) {
  require_usable(image, format);
  const std::optional<ValueRange> range = stated_range(image, format.range, RangeScope::deep);
  if (!range) {
    throw InputError("it does not say which value is white; give --range");
  }
  return {chosen_bands(image, format.bands), *range};
}

at::Tensor tile_pixels(const at::Tensor& scene, const Tile& tile, double fill) {
  if (tile.size == 0) {
    return scene;
  }
  const Extent scaled = scaled_extent({scene.size(1), scene.size(0)}, tile.scale);
  const std::int64_t height = std::min<std::int64_t>(tile.size, scaled.height - tile.top);
  const std::int64_t width = std::min<std::int64_t>(tile.size, scaled.width - tile.left);
  at::Tensor pixels =
      scene.new_full({tile.size, tile.size, scene.size(2)},
                     scene.scalar_type() == at::kUInt16 ? std::clamp(fill, 0.0, 65535.0) : fill);
  const at::Tensor filled = pixels.narrow(0, 0, height).narrow(1, 0, width);
  if (tile.scale == 1) {
    filled.copy_(scene.narrow(0, tile.top, height).narrow(1, tile.left, width));
  } else if (scene.scalar_type() == at::kBool) {
    resample_missing(scene, tile, filled);
  } else if (scene.scalar_type() == at::kByte) {
    resample_cubic<std::uint8_t>(scene, tile, filled);
  } else if (scene.scalar_type() == at::kUInt16) {
    resample_cubic<std::uint16_t>(scene, tile, filled);
  } else {
    resample_cubic<float>(scene, tile, filled);
  }
  return pixels;
}

at::Tensor tile_missing(const at::Tensor& missing, const Tile& tile, bool beyond) {
  return tile_pixels(missing, tile, beyond ? 1 : 0);
}

void for_each_strip(const Image& scene,
                    const std::function<void(std::int64_t top, const Image& strip)>& work) {
  constexpr std::int64_t kStripPixels = 1 << 20;
  const std::int64_t rows = std::max<std::int64_t>(kStripPixels / scene.width(), 1);
  Image strip = scene;
  strip.missing = at::Tensor();
  for (std::int64_t top = 0; top < scene.height(); top += rows) {
    strip.pixels = scene.pixels.narrow(1, top, std::min(rows, scene.height() - top));
    work(top, strip);
  }
}

}  // namespace fovea::detect
