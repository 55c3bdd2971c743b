#include "fovea/tasks/detect/model/targets.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>

#include "fovea/data/box.h"

namespace fovea::detect {
namespace {

constexpr double kPeakOverlap = 0.7;
constexpr double kUprightIou = 0.95;
constexpr std::array kSlotFields = {"wh", "reg", "cls_theta", "ind", "reg_mask"};

/// Raises one class's map to a Gaussian. Returns whether the centre was not yet a peak.
bool draw_peak(float* map, Extent size, std::int64_t column, std::int64_t row, int radius) {
  const bool is_new = map[(row * size.width) + column] < 1;
  const double sigma = (2 * radius + 1) / 6.0;
  const VoxelBox box = VoxelBox{{0, row, column}, {1, row + 1, column + 1}}.within(
      {1, size.height, size.width}, radius);
  for (std::int64_t y = box.begin[1]; y < box.end[1]; ++y) {
    for (std::int64_t x = box.begin[2]; x < box.end[2]; ++x) {
      const auto squared = static_cast<double>((x - column) * (x - column) + (y - row) * (y - row));
      const auto height = static_cast<float>(std::exp(-squared / (2 * sigma * sigma)));
      map[(y * size.width) + x] = std::max(map[(y * size.width) + x], height);
    }
  }
  return is_new;
}

bool tops_its_neighbours(const float* map, Extent size, std::int64_t cell) {
  const std::int64_t row = cell / size.width;
  const std::int64_t column = cell % size.width;
  for (std::int64_t y = std::max<std::int64_t>(row - 1, 0); y < std::min(row + 2, size.height);
       ++y) {
    for (std::int64_t x = std::max<std::int64_t>(column - 1, 0);
         x < std::min(column + 2, size.width); ++x) {
      if (map[(y * size.width) + x] > map[cell]) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

int peak_radius(double width, double height) {
  const double sum = std::ceil(width) + std::ceil(height);
  const double product = std::ceil(width) * std::ceil(height);
  const double m = kPeakOverlap;
  const double root = std::sqrt(m * m * sum * sum + 4 * m * (1 - m) * product) - m * sum;
  return std::max(0, static_cast<int>(root));
}

std::array<float, kBoxValues> box_values(const Rectangle& shape) {
  const double cosine = std::cos(shape.angle);
  const double sine = std::sin(shape.angle);
  const Point top = shape.height / 2 * Point{sine, -cosine};
  const Point right = shape.width / 2 * Point{cosine, sine};
  const Point enclosing =
      2 * Point{std::abs(top.x) + std::abs(right.x), std::abs(top.y) + std::abs(right.y)};
  std::array<float, kBoxValues> values{};
  std::size_t next = 0;
  for (const Point& pair : {top, right, -1 * top, -1 * right, enclosing}) {
    values[next++] = static_cast<float>(pair.x);
    values[next++] = static_cast<float>(pair.y);
  }
  return values;
}

bool is_rotated(const Rectangle& shape) {
  const Bounds enclosing = bounds_of(corners_of(shape));
  return shape.width * shape.height < kUprightIou * enclosing.width() * enclosing.height();
}

Fields encode_targets(const std::vector<CellBox>& all, std::int64_t classes, Extent size) {
  std::vector<CellBox> boxes;
  std::vector<CellBox> crowds;
  std::ranges::partition_copy(all, std::back_inserter(crowds), std::back_inserter(boxes),
                              &CellBox::is_crowd);
  const auto slots = static_cast<std::int64_t>(boxes.size());
  const at::Tensor heat = at::zeros({classes, size.height, size.width});
  const at::Tensor values = at::empty({slots, kBoxValues});
  const at::Tensor offsets = at::empty({slots, 2});
  const at::Tensor rotated = at::empty({slots, 1});
  const at::Tensor cells = at::empty({slots}, at::kLong);
  const auto cell_of = [](double position, std::int64_t side) {
    return std::clamp<std::int64_t>(std::llround(std::floor(position)), 0, side - 1);
  };
  std::int64_t peaks = 0;
  for (std::int64_t slot = 0; slot < slots; ++slot) {
    const auto& [shape, label, is_crowd] = boxes[slot];
    const std::int64_t column = cell_of(shape.center.x, size.width);
    const std::int64_t row = cell_of(shape.center.y, size.height);
    float* map = heat.data_ptr<float>() + (label * heat.stride(0));
    peaks += draw_peak(map, size, column, row, peak_radius(shape.width, shape.height)) ? 1 : 0;
    std::ranges::copy(box_values(shape), values.data_ptr<float>() + slot * kBoxValues);
    const Point offset =
        shape.center - Point{static_cast<double>(column), static_cast<double>(row)};
    offsets.data_ptr<float>()[2 * slot] = static_cast<float>(offset.x);
    offsets.data_ptr<float>()[2 * slot + 1] = static_cast<float>(offset.y);
    rotated.data_ptr<float>()[slot] = is_rotated(shape) ? 1 : 0;
    cells.data_ptr<std::int64_t>()[slot] = (row * size.width) + column;
  }
  for (const CellBox& crowd : crowds) {
    const auto [left, top, right, bottom] = bounds_of(corners_of(crowd.shape));
    const at::Tensor region =
        heat[crowd.label]
            .slice(0, cell_of(top, size.height), cell_of(bottom, size.height) + 1)
            .slice(1, cell_of(left, size.width), cell_of(right, size.width) + 1);
    region.masked_fill_(region < 1, kNoHeat);
  }
  return {{"hm", heat},
          {"wh", values},
          {"reg", offsets},
          {"cls_theta", rotated},
          {"ind", cells},
          {"reg_mask", at::ones({slots}, at::kBool)},
          {"peaks", at::scalar_tensor(peaks, at::kLong)}};
}

void leave_out_missing(const at::Tensor& heat, const at::Tensor& missing) {
  const at::Tensor is_blank =
      missing.reshape({heat.size(1), kStride, heat.size(2), kStride}).all(3).all(1);
  heat.masked_fill_(is_blank.logical_and(heat < 1), kNoHeat);
}

Fields collate_targets(const std::vector<Fields>& samples) {
  std::int64_t slots = 1;
  for (const Fields& sample : samples) {
    slots = std::max(slots, sample["ind"].size(0));
  }
  // Few different shapes, so that a GPU can replay its steps.
  slots = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(slots)));
  std::vector<Fields> padded = samples;
  for (Fields& sample : padded) {
    for (const char* name : kSlotFields) {
      const at::Tensor filled = sample[name];
      std::vector<std::int64_t> shape = filled.sizes().vec();
      shape[0] = slots - shape[0];
      sample.set(name, at::cat({filled, filled.new_zeros(shape)}));
    }
  }
  return stack_fields(padded);
}

std::vector<Peak> find_peaks(const at::Tensor& heat, double threshold) {
  const at::Tensor maps = heat.contiguous();
  const Extent size{maps.size(2), maps.size(1)};
  const std::int64_t cells = size.width * size.height;
  const auto lowest = static_cast<float>(threshold);
  std::vector<Peak> peaks;
  for (int label = 0; label < maps.size(0); ++label) {
    const float* map = maps.const_data_ptr<float>() + (label * cells);
    for (std::int64_t cell = 0; cell < cells; ++cell) {
      if (map[cell] > lowest && tops_its_neighbours(map, size, cell)) {
        peaks.push_back({label, cell, map[cell]});
      }
    }
  }
  std::ranges::stable_sort(peaks, std::greater<>(), &Peak::score);
  return peaks;
}

Quad decode_box(const Peak& peak, std::int64_t width, std::span<const float> values,
                std::span<const float> offset, float rotated) {
  const std::int64_t row = peak.cell / width;
  const Point center{static_cast<double>(peak.cell % width) + offset[0],
                     static_cast<double>(row) + offset[1]};
  const bool uses_vectors = rotated > kRotatedConfidence;
  const Point top = uses_vectors ? Point{values[0], values[1]} : Point{0, -values[9] / 2};
  const Point right = uses_vectors ? Point{values[2], values[3]} : Point{values[8] / 2, 0};
  const Point bottom = uses_vectors ? Point{values[4], values[5]} : -1 * top;
  const Point left = uses_vectors ? Point{values[6], values[7]} : -1 * right;
  return {kStride * (center + top + right), kStride * (center + bottom + right),
          kStride * (center + bottom + left), kStride * (center + top + left)};
}

}  // namespace fovea::detect
