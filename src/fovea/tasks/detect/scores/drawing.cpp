#include "fovea/tasks/detect/scores/drawing.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "fovea/base/text.h"
#include "fovea/workflow/class_colours.h"

namespace fovea::detect {
namespace {

constexpr std::int64_t kPixelsPerCaption = 12'000;
constexpr std::int64_t kGlyphWidth = 3;
constexpr std::int64_t kGlyphHeight = 5;
// Each octal digit is one row of three dots, from the top.
constexpr std::string_view kGlyphLetters = "0123456789abcdefghijklmnopqrstuvwxyz-._ ";
constexpr std::array<int, kGlyphLetters.size()> kGlyphs = {
    075557, 026227, 071747, 071317, 055711, 074717, 074757, 071122, 075757, 075717,
    025755, 065656, 034443, 065556, 074647, 074644, 034553, 055755, 072227, 011152,
    055655, 044447, 057755, 065555, 025552, 065644, 025573, 065655, 034216, 072222,
    055557, 055552, 055775, 055255, 055222, 071247, 000700, 000002, 000007, 000000};
constexpr int kUnknownGlyph = 061202;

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

  /// Black on `colour`, above `anchor`, and moved into the canvas where it would stick out.
  void caption(const std::string& text, Point anchor, std::int64_t dot, Colour colour) {
    const std::int64_t width = (std::ssize(text) * (kGlyphWidth + 1) + 1) * dot;
    const std::int64_t height = (kGlyphHeight + 2) * dot;
    std::int64_t left = std::max(0LL, std::min<long long>(std::llround(anchor.x), width_ - width));
    const std::int64_t top = std::max(0LL, std::llround(anchor.y) - height - 1);
    fill(left, top, width, height, colour);
    for (const char letter : lowercase(text)) {
      glyph(letter, left + dot, top + dot, dot);
      left += (kGlyphWidth + 1) * dot;
    }
  }

 private:
  void glyph(char letter, std::int64_t left, std::int64_t top, std::int64_t dot) {
    const std::size_t known = kGlyphLetters.find(letter);
    const int dots = known == std::string_view::npos ? kUnknownGlyph : kGlyphs[known];
    constexpr std::int64_t count = kGlyphWidth * kGlyphHeight;
    for (std::int64_t i = 0; i < count; ++i) {
      if ((dots >> (count - 1 - i) & 1) != 0) {
        fill(left + i % kGlyphWidth * dot, top + i / kGlyphWidth * dot, dot, dot, {0, 0, 0});
      }
    }
  }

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
  const std::int64_t dot = std::max(pixels.size(0), pixels.size(1)) < 400 ? 1 : 2;
  const bool has_room =
      std::ssize(detections) <= 4 + pixels.size(0) * pixels.size(1) / kPixelsPerCaption;
  Canvas canvas(pixels);
  for (const auto& [corners, label, score] : detections | std::views::reverse) {
    for (std::size_t side = 0; side < 4; ++side) {
      canvas.line(corners[side], corners[(side + 1) % 4], dot, class_colour(label));
    }
    if (has_room) {
      const std::string name = classes.size() > 1 ? classes[label] + " " : "";
      canvas.caption(fmt::format("{}{:.2f}", name, score), std::ranges::min(corners, {}, &Point::y),
                     dot, class_colour(label));
    }
  }
  return pixels;
}

}  // namespace fovea::detect
