#include "fovea/io/mask/mask_labels.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "fovea/base/error.h"
#include "fovea/io/image/no_data.h"

namespace fovea {
namespace {

/// More colours than this are a photograph's.
constexpr std::size_t kMostMaskColours = 1 << 16;

/// ATen has few operators for uint16.
at::Tensor comparable_channels(const at::Tensor& pixels) {
  return pixels.scalar_type() == at::kUInt16 ? pixels.to(at::kInt) : pixels;
}

bool any_true(const at::Tensor& truths) { return truths.any().item<bool>(); }

/// What was drawn: the colours, with 0 where they do not show, or else alpha itself.
at::Tensor drawn_channels(const at::Tensor& pixels) {
  at::Tensor colours = pixels.narrow(3, 0, pixels.size(3) - 1);
  at::Tensor alpha = pixels.narrow(3, pixels.size(3) - 1, 1);
  const bool is_one_colour = !any_true(colours != colours[0][0][0]);
  const bool is_one_alpha = !any_true(alpha != alpha[0][0][0]);
  // Some writers leave alpha at 0 throughout, and mean nothing by it.
  if (is_one_alpha && (!is_one_colour || any_true(alpha != 0))) {
    return colours;
  }
  if (is_one_colour) {
    return alpha;
  }
  const at::Tensor shown = colours.masked_fill(alpha == 0, 0);
  return any_true(shown != 0) ? shown : alpha;
}

/// 0xRRGGBB. But a grey is its level, as in a file without any colour, so that white is one label
/// in all masks of a set; and the pure blues, whose codes those are, take the greys' codes.
std::int32_t label_of_colour(const std::uint8_t* rgb) {
  if (rgb[0] == rgb[1] && rgb[1] == rgb[2]) {
    return rgb[0];
  }
  return rgb[0] == 0 && rgb[1] == 0 ? rgb[2] * 0x010101 : (rgb[0] << 16) + (rgb[1] << 8) + rgb[2];
}

void read_colour_codes(const at::Tensor& colours, Mask& mask) {
  const at::Tensor dense = colours.contiguous();
  mask.labels = at::empty(dense.sizes().slice(0, 3), at::kInt);
  const auto* rgb = dense.const_data_ptr<std::uint8_t>();
  auto* labels = mask.labels.data_ptr<std::int32_t>();
  for (std::int64_t pixel = 0, count = mask.labels.numel(); pixel < count; ++pixel, rgb += 3) {
    labels[pixel] = label_of_colour(rgb);
    if ((pixel == 0 || labels[pixel] != labels[pixel - 1]) && !mask.names.contains(labels[pixel])) {
      mask.names[labels[pixel]] = fmt::format("#{:02x}{:02x}{:02x}", rgb[0], rgb[1], rgb[2]);
      if (mask.names.size() > kMostMaskColours) {
        throw InputError(
            "it has over {} colours, as a photograph does; expected one for each label",
            kMostMaskColours);
      }
    }
  }
}

/// JPEG changes values near every edge, so only black and white can be told again.
void read_black_and_white(const at::Tensor& pixels, Mask& mask) {
  const at::Tensor darkest = pixels.amin(3);
  const at::Tensor lightest = pixels.amax(3);
  const at::Tensor white = pixels.select(3, pixels.size(3) / 2) >= 128;
  // An edge is unclear too, but it is thin.
  at::Tensor unclear = (lightest >= 32) & (darkest < 224);
  for (const std::int64_t axis : {1, 2}) {
    unclear = unclear.size(axis) < 4 ? unclear : unclear.unfold(axis, 4, 1).all(-1);
  }
  if (any_true(unclear) || (!any_true(white) && any_true(lightest != 0))) {
    throw InputError(
        "it is a JPEG with other values than black and white, and JPEG does not keep labels "
        "exactly; save the mask as PNG");
  }
  mask.labels = white.to(at::kByte) * 255;
  if (const auto blurred = ((lightest != 0) & (darkest != 255)).sum().item<std::int64_t>();
      blurred > 0) {
    mask.passed_over.push_back(
        fmt::format("{} grey pixels of a JPEG, taken as black or white", blurred));
  }
}

/// In place, as a volume may be large.
void make_labels_whole(const std::optional<NoData>& no_data, Mask& mask) {
  constexpr float end = 2147483648.0F;
  auto* values = mask.labels.data_ptr<float>();
  std::int64_t unknown = 0;
  for (std::int64_t index = 0, count = mask.labels.numel(); index < count; ++index) {
    const float value = values[index];
    const bool is_label = value == std::trunc(value) && value >= -end && value < end;
    if (!is_label && !(no_data && is_no_data(value, *no_data))) {
      throw InputError(
          "it holds the value {}; expected whole numbers of 32 bits as labels. Threshold a map of "
          "probabilities, and resize a mask by nearest neighbour",
          value);
    }
    unknown += is_label ? 0 : 1;
    const std::int32_t label = is_label ? static_cast<std::int32_t>(value) : 0;
    std::memcpy(values + index, &label, sizeof(label));
  }
  mask.labels = mask.labels.view(at::kInt);
  if (unknown > 0) {
    mask.passed_over.push_back(fmt::format("{} pixels without data, taken as 0", unknown));
  }
}

void read_channels_as_labels(const Image& image, Mask& mask) {
  at::Tensor pixels = comparable_channels(image.pixels);
  pixels = image.has_alpha ? drawn_channels(pixels) : pixels;
  const at::Tensor first = pixels.narrow(3, 0, 1);
  if (pixels.size(3) == 1 || !any_true(pixels != first)) {
    mask.labels = first.squeeze(3).to(image.pixels.scalar_type()).contiguous();
  } else if (pixels.size(3) == 3 && pixels.scalar_type() == at::kByte &&
             !image.described.channels_are_time) {
    read_colour_codes(pixels, mask);
  } else {
    throw InputError(
        "it has {} channels that differ; expected one label for each pixel, or colours of 8 bits",
        pixels.size(3));
  }
}

}  // namespace

Mask labels_of(const Image& image) {
  const std::optional<NoData>& no_data = image.described.no_data;
  Mask mask{.place = image.described.place, .passed_over = image.described.passed_over};
  if (image.format == "jpeg" && image.pixels.scalar_type() == at::kByte) {
    read_black_and_white(image.pixels, mask);
  } else if (image.channels() == 1) {
    mask.labels = image.pixels.squeeze(3).contiguous();
  } else {
    read_channels_as_labels(image, mask);
  }
  if (mask.labels.scalar_type() == at::kFloat) {
    make_labels_whole(no_data, mask);
  }
  // Past 2^24 a float no longer tells which label is meant. 0 is the background in any case.
  if (no_data && mask.names.empty() && no_data->low == no_data->high && no_data->low != 0 &&
      no_data->low == std::trunc(no_data->low) && std::abs(no_data->low) <= 1 << 24) {
    mask.names[static_cast<std::int64_t>(no_data->low)] = "no data";
  }
  return mask;
}

at::Tensor colours_of_labels(const at::Tensor& labels) {
  const at::Tensor codes = labels.to(at::kInt);
  const at::Tensor blue = codes.bitwise_and(255);
  const at::Tensor grey = blue * 0x010101;
  const at::Tensor rgb = at::where(codes == blue, grey, at::where(codes == grey, blue, codes));
  return at::stack({rgb.bitwise_right_shift(16), rgb.bitwise_right_shift(8), rgb}, 3)
      .bitwise_and(255)
      .to(at::kByte);
}

}  // namespace fovea
