#include "fovea/tasks/detect/predictions/drawing.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <set>

#include "fovea/base/text/text.h"
#include "fovea/tasks/detect/predictions/glyphs.h"
#include "fovea/workflow/class_colours.h"

namespace fovea::detect {
namespace {

/// Dots grow with the picture, as it is shrunk to be looked at.
constexpr std::int64_t kPixelsPerDot = 400;
constexpr std::int64_t kLargestDot = 4;

class Canvas {
 public:
  explicit Canvas(const at::Tensor& pixels)
      : values_(pixels.data_ptr<std::uint8_t>()), width_(pixels.size(1)), height_(pixels.size(0)) {}

  void fill(std::int64_t left, std::int64_t top, std::int64_t width, std::int64_t height,
            Colour colour) {
    for (auto y = std::max<std::int64_t>(top, 0); y < std::min(top + height, height_); ++y) {
      for (auto x = std::max<std::int64_t>(left, 0); x < std::min(left + width, width_); ++x) {
        std::ranges::copy(colour, values_ + 3 * (y * width_ + x));
      }
    }
  }

  void line(Point from, Point to, std::int64_t thickness, Colour colour) {
    const double length = std::max(std::abs(to.x - from.x), std::abs(to.y - from.y));
    // A wild box must not cost more steps than a line across the canvas.
    const auto steps = std::clamp<std::int64_t>(std::llround(length), 1, 4 * (width_ + height_));
    for (std::int64_t step = 0; step <= steps; ++step) {
      const Point at = from + static_cast<double>(step) / static_cast<double>(steps) * (to - from);
      fill(std::llround(at.x) - thickness / 2, std::llround(at.y) - thickness / 2, thickness,
           thickness, colour);
    }
  }

  /// Black on `colour`, standing on the box's top corner, or else hanging from it. It is left out
  /// where it would cover another.
  void caption(const std::string& text, const Quad& box, std::int64_t dot, Colour colour) {
    const std::int64_t width = ((std::ssize(text) * (kGlyphWidth + 1)) + 1) * dot;
    const std::int64_t height = (kGlyphHeight + 1) * dot;
    const Point corner = std::ranges::min(box, {}, [](Point at) { return std::pair(at.y, at.x); });
    const double start = is_upright(box) ? corner.x : corner.x - (static_cast<double>(width) / 2);
    const std::int64_t left =
        std::max<std::int64_t>(0, std::min<std::int64_t>(std::llround(start), width_ - width));
    const std::int64_t edge = std::max<std::int64_t>(0, std::llround(corner.y));
    for (const std::int64_t top : {edge - height, edge}) {
      if (top >= 0 && claim(left, top, width, height, dot)) {
        fill(left, top, width, height, colour);
        write(text, left + dot, top + dot, dot);
        return;
      }
    }
  }

 private:
  /// In squares of a letter's width, so that the cost does not grow with the other captions.
  bool claim(std::int64_t left, std::int64_t top, std::int64_t width, std::int64_t height,
             std::int64_t dot) {
    const std::int64_t side = kGlyphWidth * dot;
    std::vector<std::pair<std::int64_t, std::int64_t>> squares;
    for (std::int64_t row = top / side; row * side < top + height; ++row) {
      for (std::int64_t column = left / side; column * side < left + width; ++column) {
        if (taken_.contains(squares.emplace_back(row, column))) {
          return false;
        }
      }
    }
    taken_.insert(squares.begin(), squares.end());
    return true;
  }

  void write(const std::string& text, std::int64_t left, std::int64_t top, std::int64_t dot) {
    for (const char letter : text) {
      for (std::int64_t row = 0; row < kGlyphHeight; ++row) {
        for (std::int64_t column = 0; column < kGlyphWidth; ++column) {
          if (has_dot(letter, row, column)) {
            fill(left + (column * dot), top + (row * dot), dot, dot, {0, 0, 0});
          }
        }
      }
      left += (kGlyphWidth + 1) * dot;
    }
  }

  std::set<std::pair<std::int64_t, std::int64_t>> taken_;
  std::uint8_t* values_;
  std::int64_t width_;
  std::int64_t height_;
};

/// A strip at a time, as the way to 8 bits leads through floats.
at::Tensor as_rgb_bytes(const Image& image, const PixelFormat& format) {
  at::Tensor pixels = at::empty({image.height(), image.width(), 3}, at::kByte);
  for_each_strip(image, [&](std::int64_t top, const Image& strip) {
    const Picture picture = picture_of(strip, format);
    pixels.narrow(0, top, strip.height()).copy_(to_eight_bit_scale(picture.pixels, picture.range));
  });
  return pixels;
}

}  // namespace

at::Tensor draw_detections(const Image& image, const PixelFormat& format,
                           const Detections& detections, const ClassNames& classes) {
  at::Tensor pixels = as_rgb_bytes(image, format);
  const std::int64_t dot =
      std::min(1 + (std::max(pixels.size(0), pixels.size(1)) / kPixelsPerDot), kLargestDot);
  Canvas canvas(pixels);
  for (const auto& [corners, label, score] : detections | std::views::reverse) {
    for (std::size_t side = 0; side < 4; ++side) {
      canvas.line(corners[side], corners[(side + 1) % 4], std::min<std::int64_t>(dot, 2),
                  class_colour(label));
    }
  }
  for (const auto& [corners, label, score] : detections) {
    // A caption would hide a smaller object's neighbours.
    if (const Bounds box = bounds_of(corners);
        std::max(box.width(), box.height()) >= static_cast<double>(kGlyphHeight * dot)) {
      const std::string name = classes.size() > 1 ? classes[label] + " " : "";
      canvas.caption(fmt::format("{}{:.2f}", name, score), corners, dot, class_colour(label));
    }
  }
  return pixels;
}

}  // namespace fovea::detect
