#include "fovea/workflow/report_panels.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/data/transform/transforms.h"
#include "fovea/io/image/image.h"
#include "fovea/report/charts/markup.h"

namespace fovea {
namespace {

constexpr std::int64_t kLongestFieldSide = 320;

/// Points of the colour maps viridis and inferno (Smith and van der Walt, CC0).
std::vector<std::uint32_t> colour_stops(Colours colours) {
  if (colours == Colours::errors) {
    return {0x000004, 0x420a68, 0x932667, 0xdd513a, 0xfca50a, 0xfcffa4};
  }
  return {0x440154, 0x414487, 0x2a788e, 0x22a884, 0x7ad151, 0xfde725};
}

/// Larger than a PNG, but it needs no library.
std::string bmp_bytes(const at::Tensor& pixels) {
  const std::int64_t row_bytes = 3 * pixels.size(1);
  // Rows run upwards, in blue, green and red, and are padded to whole words.
  const at::Tensor rows =
      at::constant_pad_nd(pixels.expand({-1, -1, 3}).flip({0, 2}).flatten(1), {0, -row_bytes & 3})
          .contiguous();
  constexpr std::int64_t kHeaderBytes = 54;
  constexpr std::int64_t kOnePlaneOf24Bits = 1 + (24 << 16);
  std::string bytes = "BM";
  for (const std::int64_t word :
       std::vector<std::int64_t>{kHeaderBytes + rows.numel(), 0, kHeaderBytes, 40, pixels.size(1),
                                 pixels.size(0), kOnePlaneOf24Bits, 0, 0, 0, 0, 0, 0}) {
    for (int shift = 0; shift < 32; shift += 8) {
      bytes += static_cast<char>(word >> shift);
    }
  }
  return bytes.append(static_cast<const char*>(rows.const_data_ptr()), rows.nbytes());
}

std::string image_file_bytes(const at::Tensor& pixels) {
  try {
    return png_bytes(pixels);
  } catch (const InputError&) {
    // This build has PNG switched off.
    return bmp_bytes(pixels);
  }
}

}  // namespace

Panel picture_panel(std::string caption, const at::Tensor& shown, std::int64_t longest) {
  at::Tensor pixels =
      (shown.to(at::kCPU, at::kFloat).nan_to_num().clamp(0, 1) * 255).round_().to(at::kByte);
  if (const at::Tensor first = pixels.narrow(2, 0, 1); pixels.equal(first.expand_as(pixels))) {
    pixels = first;
  }
  pixels = pixels.contiguous();
  if (const std::int64_t side = std::max(pixels.size(0), pixels.size(1)); side > longest) {
    pixels = resize_antialiased(pixels, std::max<std::int64_t>(pixels.size(0) * longest / side, 1),
                                std::max<std::int64_t>(pixels.size(1) * longest / side, 1));
  }
  return {.caption = std::move(caption),
          .image = base64(image_file_bytes(pixels)),
          .width = pixels.size(1),
          .height = pixels.size(0)};
}

Panel field_panel(std::string caption, const at::Tensor& values, const ColourScale& scale) {
  const std::vector<std::uint32_t> stops = colour_stops(scale.colours);
  std::vector<float> levels;
  for (const std::uint32_t stop : stops) {
    for (const unsigned shift : {16U, 8U, 0U}) {
      levels.push_back(static_cast<float>((stop >> shift) & 0xFFU) / 255);
    }
  }
  const at::Tensor table = at::tensor(levels).view({-1, 3});
  const at::Tensor field = values.to(at::kCPU, at::kDouble);
  const double span = scale.high > scale.low ? scale.high - scale.low : 1;
  const at::Tensor place =
      (((field - scale.low) / span).nan_to_num().clamp(0, 1) * (table.size(0) - 1)).to(at::kFloat);
  const at::Tensor below = place.to(at::kLong).clamp_max(table.size(0) - 2);
  const at::Tensor colour =
      at::lerp(table.index({below}), table.index({below + 1}), (place - below).unsqueeze(2));

  Panel panel = picture_panel(std::move(caption),
                              colour.masked_fill(field.isfinite().logical_not().unsqueeze(2), 0.6),
                              kLongestFieldSide);
  panel.shows_pixels = true;
  panel.bar = {stops, number_text(scale.low), number_text(scale.high)};
  return panel;
}

std::vector<std::int64_t> spread_indices(std::int64_t count, std::int64_t wanted) {
  std::vector<std::int64_t> indices(std::min(count, wanted));
  for (std::int64_t index = 1; index < std::ssize(indices); ++index) {
    indices[index] = index * (count - 1) / (std::ssize(indices) - 1);
  }
  return indices;
}

}  // namespace fovea
