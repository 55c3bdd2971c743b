#include "fovea/tasks/denoise/blind_spots.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "fovea/data/batch/parallel.h"
#include "fovea/data/box.h"
#include "fovea/score/intervals.h"
#include "fovea/tasks/denoise/reader.h"
#include "fovea/workflow/report_panels.h"

namespace fovea::denoise {
namespace {

/// Of the noise in neighbours along `axis`. Differences along the other axis take a smooth signal
/// away and leave this as it is, and their signs count an edge no more than any other pixel.
double noise_correlation(const at::Tensor& plane, std::int64_t axis) {
  const at::Tensor signs = plane.diff(4, 1 - axis).sign();
  const at::Tensor products = signs.slice(axis, 1) * signs.slice(axis, 0, -1);
  const at::Tensor agreement = products.sum() / products.abs().sum().clamp_min(1);
  return std::sin(std::numbers::pi / 2 * agreement.item<double>());
}

}  // namespace

at::Tensor random_spots(at::IntArrayRef sizes, double share, Random& random) {
  at::Tensor spots = at::zeros(sizes, at::kBool);
  auto* marks = spots.data_ptr<bool>();
  const std::int64_t count =
      std::max<std::int64_t>(std::llround(share * static_cast<double>(spots.numel())), 1);
  for (std::int64_t spot = 0; spot < count; ++spot) {
    marks[random.integer(0, spots.numel())] = true;
  }
  return spots;
}

at::Tensor regular_spots(at::IntArrayRef sizes, int axes) {
  at::Tensor spots = at::zeros(sizes, at::kBool);
  at::Tensor chosen = spots;
  for (std::int64_t axis = -axes; axis < 0; ++axis) {
    chosen = chosen.slice(axis, std::min<std::int64_t>(1, spots.size(axis) - 1), std::nullopt, 4);
  }
  chosen.fill_(true);
  return spots;
}

at::Tensor with_spots_hidden(const at::Tensor& values, const at::Tensor& spots, int axes) {
  at::Tensor hidden = values.clone(at::MemoryFormat::Contiguous);
  const at::Tensor dense_spots = spots.contiguous();
  const Index3 sizes = {values.size(-3), values.size(-2), values.size(-1)};
  auto* cells = hidden.data_ptr<float>();
  const auto* marks = dense_spots.const_data_ptr<bool>();
  std::vector<float> near;
  for (std::int64_t cell = 0; cell < hidden.numel(); ++cell) {
    if (!marks[cell]) {
      continue;
    }
    const std::int64_t first = cell - (cell % voxel_count(sizes));
    const auto [z, y, x] = voxel_at(cell - first, sizes);
    const VoxelBox box =
        VoxelBox{{z, y, x}, {z + 1, y + 1, x + 1}}.within(sizes, axes == 3 ? 1 : 2);
    near.clear();
    for (std::int64_t slice = axes == 3 ? box.begin[0] : z;
         slice < (axes == 3 ? box.end[0] : z + 1); ++slice) {
      for (std::int64_t row = box.begin[1]; row < box.end[1]; ++row) {
        for (std::int64_t column = box.begin[2]; column < box.end[2]; ++column) {
          if (const std::int64_t other = first + (((slice * sizes[1]) + row) * sizes[2]) + column;
              !marks[other]) {
            near.push_back(cells[other]);
          }
        }
      }
    }
    std::ranges::sort(near);
    cells[cell] = near.empty() ? 0 : (near[near.size() / 2] + near[(near.size() - 1) / 2]) / 2;
  }
  return hidden;
}

Findings correlation_findings(const Study& study, const Indices& indices) {
  constexpr std::int64_t kMostImages = 32;
  constexpr std::int64_t kLongestSide = 1024;
  constexpr double kTellingCorrelation = 0.2;
  const std::vector<std::int64_t> chosen = spread_indices(std::ssize(indices), kMostImages);
  std::array<std::vector<double>, 2> by_axis;
  by_axis.fill(std::vector<double>(chosen.size()));
  for_each_index(std::ssize(chosen), [&](std::int64_t place) {
    const Image image = study.image(indices[chosen[place]]);
    const at::Tensor plane = image.pixels[image.frames() / 2]
                                 .select(2, 0)
                                 .slice(0, 0, kLongestSide)
                                 .slice(1, 0, kLongestSide)
                                 .to(at::kFloat);
    for (std::int64_t axis = 0; axis < 2; ++axis) {
      by_axis[axis][place] = noise_correlation(plane, axis);
    }
  });
  const double down = quantile_of(by_axis[0], 0.5);
  const double across = quantile_of(by_axis[1], 0.5);
  if (std::max(std::abs(down), std::abs(across)) < kTellingCorrelation) {
    return {};
  }
  return {{FindingKind::unsuited, Severity::warning,
           fmt::format("the noise is correlated between pixels, by {:.2f} along rows and {:.2f} "
                       "down columns, so blind spots take some of it for signal; "
                       "use the images as the detector gave them, before any resizing or "
                       "compression, or give --clean",
                       across, down)}};
}

}  // namespace fovea::denoise
