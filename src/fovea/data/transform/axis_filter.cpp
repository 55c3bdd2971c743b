#include "fovea/data/transform/axis_filter.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>

#include "fovea/io/image/pixel_values.h"

namespace fovea {
namespace {

constexpr std::int64_t kFloatsInTask = 1 << 16;

double basis_spline(double distance) {
  const auto cube = [](double value) { return std::pow(std::max(value, 0.0), 3); };
  return (cube(2 - std::abs(distance)) - 4 * cube(1 - std::abs(distance))) / 6;
}

/// The sum of basis splines that is 1 at 0, and 0 at every other whole number.
double cardinal_spline(double distance) {
  const auto nearest = static_cast<int>(std::floor(distance));
  double sum = 0;
  for (int knot = nearest - 1; knot <= nearest + 2; ++knot) {
    sum += std::pow(std::numbers::sqrt3 - 2, std::abs(knot)) * basis_spline(distance - knot);
  }
  return std::numbers::sqrt3 * sum;
}

/// `filter` takes a distance in sources, and is 0 from `reach` on.
AxisTaps taps_of_filter(std::int64_t from, std::int64_t to, double reach,
                        const std::function<double(double)>& filter) {
  AxisTaps taps{.count = static_cast<std::int64_t>(std::ceil(2 * reach))};
  std::vector<double> weights(taps.count);
  for (std::int64_t result = 0; result < to; ++result) {
    const double centre = ((result + 0.5) * from / to) - 0.5;
    const auto first = static_cast<std::int64_t>(std::floor(centre - reach)) + 1;
    for (std::int64_t tap = 0; tap < taps.count; ++tap) {
      taps.sources.push_back(std::clamp<std::int64_t>(first + tap, 0, from - 1));
      weights[tap] = filter(first + tap - centre);
    }
    const double total = std::reduce(weights.begin(), weights.end());
    for (const double weight : weights) {
      taps.weights.push_back(static_cast<float>(weight / total));
    }
  }
  return taps;
}

bool keeps_axis(const AxisTaps& taps, std::int64_t length) {
  return taps.count == 1 && taps.size() == length && taps.sources.front() == 0 &&
         std::ranges::adjacent_find(taps.sources) == taps.sources.end();
}

template <typename Label>
Label heaviest_label(const Label* labels, at::IntArrayRef sizes,
                     const std::array<AxisTaps, 3>& taps, const std::array<std::int64_t, 3>& place,
                     std::vector<std::pair<Label, float>>& votes) {
  const auto& [deep, down, across] = taps;
  votes.clear();
  for (std::int64_t z = place[0] * deep.count; z < (place[0] + 1) * deep.count; ++z) {
    for (std::int64_t y = place[1] * down.count; y < (place[1] + 1) * down.count; ++y) {
      const Label* row = labels + ((deep.sources[z] * sizes[1] + down.sources[y]) * sizes[2]);
      for (std::int64_t x = place[2] * across.count; x < (place[2] + 1) * across.count; ++x) {
        const Label label = row[across.sources[x]];
        const auto known = std::ranges::find(votes, label, &std::pair<Label, float>::first);
        (known == votes.end() ? votes.emplace_back(label, 0) : *known).second +=
            deep.weights[z] * down.weights[y] * across.weights[x];
      }
    }
  }
  return std::ranges::max(votes, {}, &std::pair<Label, float>::second).first;
}

}  // namespace

AxisTaps AxisTaps::part(std::int64_t begin, std::int64_t end) const {
  AxisTaps some{count,
                {sources.begin() + (begin * count), sources.begin() + (end * count)},
                {weights.begin() + (begin * count), weights.begin() + (end * count)}};
  for (std::int64_t& source : some.sources) {
    source -= first_source(begin);
  }
  return some;
}

AxisTaps resampling_taps(std::int64_t from, std::int64_t to, Interpolation interpolation,
                         bool antialiases) {
  if (from == to || interpolation == Interpolation::nearest) {
    AxisTaps taps{.weights = std::vector<float>(to, 1)};
    for (std::int64_t result = 0; result < to; ++result) {
      taps.sources.push_back(((2 * result) + 1) * from / (2 * to));
    }
    return taps;
  }
  const double width = antialiases ? std::max(1.0, static_cast<double>(from) / to) : 1;
  if (interpolation == Interpolation::linear) {
    return taps_of_filter(from, to, width, [&](double distance) {
      return std::max(0.0, 1 - (std::abs(distance) / width));
    });
  }
  return taps_of_filter(from, to, kSplineReach * width,
                        [&](double distance) { return cardinal_spline(distance / width); });
}

AxisTaps gaussian_taps(std::int64_t length, double deviation) {
  return taps_of_filter(length, length, std::ceil(3 * deviation) + 0.5, [&](double distance) {
    return std::exp(-distance * distance / (2 * deviation * deviation));
  });
}

at::Tensor filter_axis(const at::Tensor& values, std::int64_t axis, const AxisTaps& taps) {
  at::Tensor dense = values.contiguous();
  const std::int64_t length = dense.size(axis);
  if (keeps_axis(taps, length)) {
    return dense;
  }
  std::vector<std::int64_t> sizes = dense.sizes().vec();
  const std::int64_t results = sizes[axis] = taps.size();
  const std::int64_t inner = c10::multiply_integers(dense.sizes().slice(axis + 1));
  at::Tensor filtered = at::empty(sizes, at::kFloat);
  const float* from = dense.const_data_ptr<float>();
  float* to = filtered.data_ptr<float>();
  const auto filter_lines = [&](std::int64_t begin, std::int64_t end) {
    const float* block = from + (begin / results * length * inner);
    std::int64_t result = begin % results;
    for (float* line = to + (begin * inner); line < to + (end * inner); line += inner) {
      const std::int64_t* sources = &taps.sources[result * taps.count];
      const float* weights = &taps.weights[result * taps.count];
      for (std::int64_t index = 0; index < inner; ++index) {
        line[index] = weights[0] * block[(sources[0] * inner) + index];
      }
      for (std::int64_t tap = 1; tap < taps.count; ++tap) {
        const float weight = weights[tap];
        const float* source = block + (sources[tap] * inner);
#pragma omp simd
        for (std::int64_t index = 0; index < inner; ++index) {
          line[index] += weight * source[index];
        }
      }
      if (++result == results) {
        result = 0;
        block += length * inner;
      }
    }
  };
  at::parallel_for(0, filtered.numel() / inner, 1 + (kFloatsInTask / inner), filter_lines);
  return filtered;
}

at::Tensor resample_labels(const at::Tensor& labels, const std::array<AxisTaps, 3>& taps) {
  if (keeps_axis(taps[0], labels.size(0)) && keeps_axis(taps[1], labels.size(1)) &&
      keeps_axis(taps[2], labels.size(2))) {
    return labels.contiguous();
  }
  at::Tensor resampled =
      at::empty({taps[0].size(), taps[1].size(), taps[2].size()}, labels.scalar_type());
  with_label_values(labels, [&]<typename Label>(const Label* values) {
    std::vector<std::pair<Label, float>> votes;
    auto* next = resampled.data_ptr<Label>();
    for (std::int64_t z = 0; z < taps[0].size(); ++z) {
      for (std::int64_t y = 0; y < taps[1].size(); ++y) {
        for (std::int64_t x = 0, width = taps[2].size(); x < width; ++x) {
          *next++ = heaviest_label(values, labels.sizes(), taps, {z, y, x}, votes);
        }
      }
    }
  });
  return resampled;
}

}  // namespace fovea
