#include "fovea/tasks/segment/training/prepared_cases.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/base/log/progress.h"
#include "fovea/data/batch/parallel.h"
#include "fovea/data/transform/regions.h"
#include "fovea/tasks/segment/data/masks.h"
#include "fovea/tasks/segment/training/flows.h"
#include "fovea/tasks/segment/training/loss.h"

namespace fovea::segment {
namespace {

constexpr std::size_t kPlacesOfAClass = 500;

/// Evenly spread through each class's voxels.
std::vector<std::vector<Index3>> places_by_class(const at::Tensor& classes) {
  const Index3 sizes = sizes_of(classes);
  const auto* values = classes.const_data_ptr<std::uint8_t>();
  std::array<std::size_t, kUnlabelled + 1> totals{};
  std::for_each_n(values, classes.numel(), [&](std::uint8_t value) { ++totals[value]; });
  std::array<std::size_t, kUnlabelled + 1> seen{};
  std::vector<std::vector<Index3>> places(totals.size());
  for (std::int64_t voxel = 0; voxel < voxel_count(sizes); ++voxel) {
    const std::uint8_t value = values[voxel];
    if (places[value].size() * totals[value] < ++seen[value] * kPlacesOfAClass) {
      places[value].push_back(voxel_at(voxel, sizes));
    }
  }
  return places;
}

}  // namespace

PreparedCases::PreparedCases(const Study& study, ModelSpec spec, std::int64_t cache_mb)
    : study_(study), spec_(std::move(spec)), store_(cache_mb), slots_(study.size()) {}

const PreparedCase& PreparedCases::operator[](std::int64_t index) const {
  Slot& slot = slots_[index];
  const std::scoped_lock lock(slot.mutex);
  if (!slot.prepared) {
    const SingleThreaded repeatable;
    slot.prepared = prepared_case(index);
  }
  return *slot.prepared;
}

void PreparedCases::prepare(const Indices& indices) const {
  Progress progress("preparing", std::ssize(indices));
  for_each_index(std::ssize(indices), [&](std::int64_t place) {
    (*this)[indices[place]];
    progress.advance();
  });
}

PreparedCase PreparedCases::prepared_case(std::int64_t index) const {
  ScanGrid grid(study_[index].facts(), spec_.preparation.grid);
  at::Tensor values =
      prepare_scan(read_scan(study_, index, spec_.preparation.channels()), spec_.preparation, grid);
  const Truth truth = read_truth(study_, index, spec_.labels);
  const auto on_grid = [&](const at::Tensor& labels) {
    return resample_labels(grid.crop.of(grid.turn.apply(labels)), grid.taps(Interpolation::linear));
  };
  at::Tensor classes = on_grid(truth.labels);
  if (spec_.labels.are_instances) {
    values =
        at::cat({values, object_flows(classes, grid.wanted_spacing, spec_.flow_channels())}, 3);
    classes = (classes != 0).to(at::kByte);
  } else {
    std::map<std::int64_t, std::int64_t> numbers;
    for (const std::int64_t value : spec_.labels.values) {
      numbers.emplace(value, std::ssize(numbers) + 1);
    }
    classes = relabelled(classes, numbers, at::kByte);
  }
  if (truth.ignored.defined()) {
    classes.masked_fill_(on_grid(truth.ignored.to(at::kByte)) != 0, kUnlabelled);
  }

  PreparedCase prepared{store_.put(values), store_.put(classes.unsqueeze(3))};
  const std::vector<std::vector<Index3>> places = places_by_class(classes);
  for (std::int64_t value = 0; value < kUnlabelled; ++value) {
    if (value > 0 && !places[value].empty()) {
      prepared.foreground.push_back(places[value]);
    }
    if (!places[kUnlabelled].empty() && spec_.labels.ignored) {
      std::ranges::copy(places[value], std::back_inserter(prepared.labelled));
    }
  }
  return prepared;
}

}  // namespace fovea::segment
