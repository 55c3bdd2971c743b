#include "fovea/io/tiff/geotiff.h"

#include <c10/util/Half.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/io/image/map_keys.h"

namespace fovea {
namespace {

constexpr std::uint32_t kPixelScaleTag = 33550;
constexpr std::uint32_t kTiePointsTag = 33922;
constexpr std::uint32_t kTransformationTag = 34264;
constexpr std::uint32_t kGeoKeysTag = 34735;
constexpr std::uint32_t kGeoNumbersTag = 34736;
constexpr std::uint32_t kGeoTextTag = 34737;
constexpr std::uint32_t kNoDataTag = 42113;

/// From here on a float is the type's end, which writers print with too few digits to hit it.
constexpr float kNearFloatEnd = 3.4028e38F;

/// How far the file's own origin lies inside the first pixel: "pixel is point" means its centre.
double raster_origin(const MapPlace& place) {
  constexpr std::uint16_t raster_type = 1025;
  constexpr std::uint16_t pixel_is_point = 2;
  return map_key(place, raster_type) == pixel_is_point ? 0.5 : 0;
}

MapPlace moved_on_map(const MapPlace& place, double pixels) {
  return *place_of_part({.map = place}, pixels, pixels).map;
}

void turn_map_upright(std::array<double, 6>& transform, const StoredShape& shape) {
  const ImageShape upright = upright_shape(shape);
  const auto turned = [&](double x, double y) {
    return upright_point({x, y}, shape.orientation, upright.height, upright.width);
  };
  const ImagePoint corner = turned(0, 0);
  const ImagePoint across = turned(1, 0);
  const ImagePoint down = turned(0, 1);
  // Turns and mirrors are undone by their transpose.
  for (const std::size_t first : {0, 3}) {
    const double per_x =
        (transform[first] * (across.x - corner.x)) + (transform[first + 1] * (down.x - corner.x));
    const double per_y =
        (transform[first] * (across.y - corner.y)) + (transform[first + 1] * (down.y - corner.y));
    transform[first] = per_x;
    transform[first + 1] = per_y;
    transform[first + 2] -= (per_x * corner.x) + (per_y * corner.y);
  }
}

std::optional<double> parse_no_data_text(std::string text) {
  text = lowercase(trim(text));
  // As older C libraries of Windows print NaN, and as some locales print a point.
  if (text.ends_with("#qnan") || text.ends_with("#ind")) {
    return std::numeric_limits<double>::quiet_NaN();
  }
  std::ranges::replace(text, ',', '.');
  return parse_real(text.starts_with('+') ? text.substr(1) : text);
}

}  // namespace

std::optional<MapPlace> read_map_place(const TiffFile& file, const StoredShape& shape,
                                       std::vector<std::string>& passed_over) {
  const std::vector<double> scale = file.doubles(kPixelScaleTag);
  const std::vector<double> ties = file.doubles(kTiePointsTag);
  const std::vector<double> matrix = file.doubles(kTransformationTag);
  MapPlace place;
  std::array<double, 6>& transform = place.transform;
  if (scale.size() >= 2 && ties.size() >= 6 && scale[0] != 0 && scale[1] != 0) {
    // North is up whatever the sign, as GDAL has it.
    const double down = -std::abs(scale[1]);
    transform = {scale[0], 0, ties[3] - (ties[0] * scale[0]), 0, down, ties[4] - (ties[1] * down)};
  } else if (matrix.size() == 16) {
    transform = {matrix[0], matrix[1], matrix[3], matrix[4], matrix[5], matrix[7]};
  } else {
    if (ties.size() >= 6) {
      passed_over.push_back(fmt::format("{} ground control points", ties.size() / 6));
    }
    return std::nullopt;
  }
  place.keys = file.shorts(kGeoKeysTag);
  place.key_numbers = file.doubles(kGeoNumbersTag);
  place.key_text = file.text(kGeoTextTag);
  place = moved_on_map(place, -raster_origin(place));
  if (shape.orientation != 1) {
    turn_map_upright(transform, shape);
  }
  if (!geometry_on_map(place).is_sound()) {
    passed_over.emplace_back("a map transform that is flat or not finite");
    return std::nullopt;
  }
  return place;
}

void write_map_place(const TiffFile& file, const MapPlace& place) {
  const auto [across, x_per_row, x, y_per_column, down, y] =
      moved_on_map(place, raster_origin(place)).transform;
  if (x_per_row == 0 && y_per_column == 0 && across > 0 && down < 0) {
    file.set_doubles(kPixelScaleTag, std::array<double, 3>{across, -down, 0});
    file.set_doubles(kTiePointsTag, std::array<double, 6>{0, 0, 0, x, y, 0});
  } else {
    file.set_doubles(kTransformationTag,
                     std::array<double, 16>{across, x_per_row, 0, x, y_per_column, down, 0, y, 0, 0,
                                            0, 0, 0, 0, 0, 1});
  }
  if (!place.keys.empty()) {
    file.set_shorts(kGeoKeysTag, place.keys);
  }
  if (!place.key_numbers.empty()) {
    file.set_doubles(kGeoNumbersTag, place.key_numbers);
  }
  if (!place.key_text.empty()) {
    file.set_text(kGeoTextTag, place.key_text);
  }
}

std::optional<double> read_no_data_number(const TiffFile& file, const TiffSamples& samples,
                                          std::vector<std::string>& passed_over) {
  const std::string text = file.text(kNoDataTag);
  const std::optional<double> number = parse_no_data_text(text);
  if (!number) {
    if (!trim(text).empty()) {
      passed_over.emplace_back("a no-data value that is no number");
    }
    return std::nullopt;
  }
  if (samples.numbers == TiffNumbers::floating) {
    if (samples.bits == 64 || !std::isfinite(*number)) {
      return number;
    }
    constexpr double end = std::numeric_limits<float>::max();
    const auto single = static_cast<float>(std::clamp(*number, -end, end));
    return samples.bits == 16 ? static_cast<float>(c10::Half(single)) : single;
  }
  const double values = std::ldexp(1.0, samples.bits);
  const double lowest = samples.numbers == TiffNumbers::signed_integer ? -values / 2 : 0;
  const bool is_held =
      *number == std::trunc(*number) && *number >= lowest && *number <= lowest + values - 1;
  return is_held ? number : std::nullopt;
}

NoData decoded_no_data(double number, const TiffSamples& samples) {
  samples.show({&number, 1});
  const auto value = static_cast<float>(number);
  if (!std::isfinite(number) || std::abs(value) < kNearFloatEnd) {
    return {value, value};
  }
  const float end = std::max(std::abs(value), std::numeric_limits<float>::max());
  return value < 0 ? NoData{-end, -kNearFloatEnd} : NoData{kNearFloatEnd, end};
}

void write_no_data_number(const TiffFile& file, double number) {
  file.set_text(kNoDataTag, std::isnan(number) ? "nan" : fmt::format("{}", number));
}

}  // namespace fovea
