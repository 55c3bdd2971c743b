#include "fovea/tasks/segment/scores/outlines.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>

#include "fovea/data/transform/transforms.h"
#include "fovea/tasks/segment/model/preparation.h"

namespace fovea::segment {
namespace {

/// `values`: [height, width, channels]. Deep images seldom fill their range.
at::Tensor stretched_picture(const at::Tensor& values, bool is_colour) {
  constexpr std::int64_t kSampled = 100'000;
  const at::Tensor shown = is_colour ? values : values.narrow(2, 0, 1);
  const at::Tensor sample =
      shown.flatten().slice(0, 0, std::nullopt, 1 + (shown.numel() / kSampled));
  const at::Tensor black = sample.quantile(0.002);
  return ((shown - black) / (sample.quantile(0.998) - black).clamp_min(1e-30)).clamp_(0, 1);
}

at::Tensor nearest_sources(std::int64_t from, std::int64_t to) {
  return at::tensor(resampling_taps(from, to, Interpolation::nearest).sources);
}

}  // namespace

std::vector<Plane> planes_of(const Study& study, std::int64_t index,
                             const std::vector<at::Tensor>& masks, std::int64_t side) {
  const ImageFacts& facts = study[index].facts();
  const Channels channels = usual_channels({study[index]});
  const at::Tensor pixels = read_scan(study, index, channels.count).pixels;
  const ScanGrid grid(facts, {.is_physical = true});
  const bool is_patient = is_patient_volume(facts);
  at::Tensor labelled = masks.front() != 0;
  for (const at::Tensor& mask : masks) {
    labelled |= mask != 0;
  }
  double longest = 0;
  for (std::size_t axis = facts.frames > 1 ? 0 : 1; axis < 3; ++axis) {
    longest = std::max(longest, static_cast<double>(grid.sizes[axis]) * grid.spacing[axis]);
  }
  const auto shown_length = [&](std::int64_t axis) {
    return std::max<std::int64_t>(1, std::llround(static_cast<double>(grid.sizes[axis] * side) *
                                                  grid.spacing[axis] / longest));
  };

  std::vector<Plane> planes;
  for (std::int64_t axis = 0; axis < (facts.frames > 1 ? 3 : 1); ++axis) {
    const std::int64_t stored = grid.turn.from[axis];
    const at::Tensor areas = labelled.count_nonzero({(stored + 1) % 3, (stored + 2) % 3});
    const std::int64_t place =
        areas.any().item<bool>() ? areas.argmax().item<std::int64_t>() : areas.numel() / 2;
    const auto slice_of = [&](const at::Tensor& values, at::ScalarType type) {
      const at::Tensor slice =
          grid.turn.apply(values.narrow(stored, place, 1).to(type)).select(axis, 0);
      // As radiologists look: the head or the front up, and the right or the front on the left.
      return is_patient ? slice.flip({0, 1}) : slice;
    };
    const std::int64_t height = shown_length(axis == 0 ? 1 : 0);
    const std::int64_t width = shown_length(axis == 2 ? 1 : 2);
    Plane& plane = planes.emplace_back();
    plane.name = facts.frames == 1
                     ? ""
                     : (is_patient ? std::array{"axial", "coronal", "sagittal"}
                                   : std::array{"slice", "across rows", "across columns"})[axis];
    plane.picture =
        resize_antialiased(
            stretched_picture(slice_of(pixels, at::kFloat), channels.is_colour).contiguous(),
            height, width)
            .expand({-1, -1, 3});
    for (const at::Tensor& mask : masks) {
      const at::Tensor slice = slice_of(mask, at::kInt);
      plane.labels.push_back(slice.index_select(0, nearest_sources(slice.size(0), height))
                                 .index_select(1, nearest_sources(slice.size(1), width)));
    }
  }
  return planes;
}

Colour label_colour(const LabelSet& labels, std::int64_t value) {
  return class_colour(labels.position_of(value).value_or(std::abs(value)));
}

at::Tensor with_outlines(const at::Tensor& picture, const at::Tensor& mask,
                         const LabelSet& labels) {
  constexpr float kTint = 0.15F;
  at::Tensor drawn = picture.clone(at::MemoryFormat::Contiguous);
  auto colours = drawn.accessor<float, 3>();
  const auto values = mask.accessor<std::int32_t, 2>();
  const auto differs = [&](std::int64_t y, std::int64_t x, std::int32_t value) {
    return y >= 0 && x >= 0 && y < values.size(0) && x < values.size(1) && values[y][x] != value;
  };
  for (std::int64_t y = 0; y < values.size(0); ++y) {
    for (std::int64_t x = 0; x < values.size(1); ++x) {
      if (const std::int32_t value = values[y][x]; value != 0) {
        const bool is_edge = differs(y - 1, x, value) || differs(y + 1, x, value) ||
                             differs(y, x - 1, value) || differs(y, x + 1, value);
        const Colour colour = label_colour(labels, value);
        for (std::int64_t part = 0; part < 3; ++part) {
          colours[y][x][part] =
              std::lerp(colours[y][x][part], colour[part] / 255.F, is_edge ? 1 : kTint);
        }
      }
    }
  }
  return drawn;
}

}  // namespace fovea::segment
