#include "fovea/predict/conversion.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "fovea/base/error.h"
#include "fovea/io/image/pixel_values.h"
#include "fovea/tasks/classify/scores/class_scorer.h"
#include "fovea/tasks/classify/scores/number_scorer.h"
#include "fovea/workflow/report_panels.h"

namespace fovea::predict {
namespace {

constexpr std::int64_t kMostChannels = 65535;

void require_fitting_sizes(const Pixels& pixels, std::size_t values) {
  if (std::min(pixels.height, pixels.width) < 1 ||
      std::max(pixels.height, pixels.width) > kMaxImageSide ||
      pixels.height * pixels.width > kMaxImagePixels) {
    throw InputError("{}: found {} x {} pixels; expected sides of 1 to {}, and {} pixels at most",
                     pixels.name, pixels.height, pixels.width, kMaxImageSide, kMaxImagePixels);
  }
  const std::int64_t fewest = pixels.has_alpha ? 2 : 1;
  if (pixels.channels < fewest || pixels.channels > kMostChannels) {
    throw InputError("{}: found {} channels; expected {} to {}", pixels.name, pixels.channels,
                     fewest, kMostChannels);
  }
  const std::int64_t expected = pixels.height * pixels.width * pixels.channels;
  if (static_cast<std::int64_t>(values) != expected) {
    throw InputError("{}: found {} values; expected {} for {} x {} x {}", pixels.name, values,
                     expected, pixels.height, pixels.width, pixels.channels);
  }
}

template <typename Value>
Image image_over(std::span<const Value> values, const Pixels& pixels) {
  require_fitting_sizes(pixels, values.size());
  constexpr double kLargest = std::numeric_limits<Value>::max();
  if (pixels.full_scale && !(*pixels.full_scale > 0 && *pixels.full_scale <= kLargest)) {
    throw InputError("{}: found a full scale of {}; expected above 0, and {} at most", pixels.name,
                     *pixels.full_scale, kLargest);
  }
  if constexpr (std::is_floating_point_v<Value>) {
    const bool has_padding = pixels.dicom && pixels.dicom->padding;
    if (!std::ranges::all_of(values, [&](Value value) {
          return std::isfinite(value) || (has_padding && std::isnan(value));
        })) {
      throw InputError("{}: some values are NaN or infinite; expected finite numbers", pixels.name);
    }
  }
  // Tensors have no const, but nothing writes to a decoded image: caches rely on that too.
  return {.pixels = at::from_blob(const_cast<Value*>(values.data()),
                                  {1, pixels.height, pixels.width, pixels.channels},
                                  c10::CppTypeToScalarType<Value>::value),
          .full_scale = pixels.full_scale.value_or(std::is_integral_v<Value> ? kLargest : 0),
          .has_alpha = pixels.has_alpha};
}

}  // namespace

Image to_image(const Pixels& pixels) {
  Image image = std::visit([&](auto values) { return image_over(values, pixels); }, pixels.values);
  if (const std::optional<DicomHeader>& header = pixels.dicom) {
    for (const auto& number : {header->position, header->window_center, header->window_width}) {
      if (!std::isfinite(number.value_or(0))) {
        throw InputError("{}: found {} in the DICOM header; expected a finite position and window",
                         pixels.name, *number);
      }
    }
    if (!std::ranges::all_of(header->window_curve,
                             [](float level) { return level >= 0 && level <= 1; })) {
      throw InputError("{}: the DICOM header's window curve leaves the range from 0 to 1",
                       pixels.name);
    }
    if (header->padding) {
      image.described.no_data = NoData{(*header->padding)[0], (*header->padding)[1]};
    }
    image.dicom = DicomInfo{.series = header->series,
                            .position = header->position,
                            .window_center = header->window_center,
                            .window_width = header->window_width,
                            .window_curve = header->window_curve,
                            .inverted = header->inverted,
                            .plane = header->plane,
                            .phase = header->phase,
                            .is_localizer = header->is_localizer};
  }
  return image;
}

Image to_image(const Volume& volume) {
  if (volume.slices.empty()) {
    throw InputError("the volume has no slice");
  }
  Image image = to_image(volume.slices.front());
  const at::Tensor first = image.pixels;
  image.pixels =
      first.new_empty({std::ssize(volume.slices), first.size(1), first.size(2), first.size(3)});
  for (std::int64_t index = 0; index < image.frames(); ++index) {
    const at::Tensor slice = to_image(volume.slices[index]).pixels;
    if (slice.sizes() != first.sizes() || slice.scalar_type() != first.scalar_type()) {
      throw InputError("{}: slice {} differs from the first in its size or type",
                       volume.slices[index].name, index);
    }
    image.pixels[index].copy_(slice[0]);
  }
  if (volume.steps) {
    image.described.place.geometry =
        Geometry{.steps = *volume.steps, .is_anatomical = volume.is_anatomical};
    if (!image.described.place.geometry->is_sound()) {
      throw InputError("{}: expected three finite steps in different directions",
                       volume.slices.front().name);
    }
  }
  return image;
}

std::optional<DicomHeader> to_header(const Image& image) {
  if (!image.dicom) {
    return std::nullopt;
  }
  const DicomInfo& info = *image.dicom;
  DicomHeader header{.inverted = info.inverted,
                     .window_center = info.window_center,
                     .window_width = info.window_width,
                     .series = info.series,
                     .position = info.position,
                     .window_curve = info.window_curve,
                     .plane = info.plane,
                     .phase = info.phase,
                     .is_localizer = info.is_localizer};
  if (const std::optional<NoData>& no_data = image.described.no_data) {
    header.padding = std::array{no_data->low, no_data->high};
  }
  return header;
}

Pixels to_pixels(const at::Tensor& frame, Pixels like) {
  const auto dense = std::make_shared<const at::Tensor>(frame.contiguous());
  with_pixel_values(*dense, [&](const auto* values) {
    like.values = std::span(values, static_cast<std::size_t>(dense->numel()));
  });
  like.height = frame.size(0);
  like.width = frame.size(1);
  like.channels = frame.size(2);
  like.owner = dense;
  return like;
}

Case to_case(const Pixels& pixels) {
  return {
      .name = pixels.name,
      .images = {{kMainImage,
                  {.path = pixels.name, .held = std::make_shared<const Image>(to_image(pixels))}}}};
}

std::vector<Classification> classify_cases(const Model& model, const Study& study,
                                           const classify::ScoreRules& rules) {
  require_no_errors(model.check(study, study.all()));
  std::vector<Classification> results(study.cases.size());
  model.predict(
      study, study.all(), Purpose::prediction, [&](std::int64_t index, const Fields& predicted) {
        results[index] = predicted.has(classify::kNumber)
                             ? Classification{.number = predicted[classify::kNumber].item<double>()}
                             : Classification{classify::called_classes(predicted, rules),
                                              values_of(predicted[classify::kProbabilities])};
      });
  return results;
}

}  // namespace fovea::predict
