#include "fovea/tasks/segment/training/survey.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "fovea/base/text/text.h"
#include "fovea/data/batch/parallel.h"
#include "fovea/score/intervals.h"
#include "fovea/tasks/segment/data/masks.h"
#include "fovea/tasks/segment/data/reader.h"
#include "fovea/tasks/segment/data/scan_files.h"
#include "fovea/workflow/report_panels.h"

namespace fovea::segment {
namespace {

constexpr double kAnisotropy = 3;

template <typename Measure>
Spacing quantiles_by_axis(const Study& study, const Indices& cases, const GridRule& rule,
                          double share, const Measure& measure) {
  std::array<std::vector<double>, 3> values;
  for (const std::int64_t index : cases) {
    const auto own = std::invoke(measure, ScanGrid(study[index].facts(), rule));
    for (std::size_t axis = 0; axis < 3; ++axis) {
      values[axis].push_back(static_cast<double>(own[axis]));
    }
  }
  return {quantile_of(values[0], share), quantile_of(values[1], share),
          quantile_of(values[2], share)};
}

/// A file that names no modality is CT if it holds air and water in Hounsfield's units.
bool is_ct(const Study& study, const Indices& cases, std::size_t channel, std::int64_t channels) {
  const std::optional<DatasetJson>& dataset = study.reader<ScanReader>().dataset_json();
  if (dataset && channel < dataset->modalities.size()) {
    return lowercase(dataset->modalities[channel]) == "ct";
  }
  return std::ranges::all_of(cases, [&](std::int64_t index) {
    if (std::ssize(channel_roles(study[index])) != channels) {
      return false;
    }
    const ImageFacts& facts = study[index].facts(channel_role(channel));
    return facts.dicom ? facts.dicom->modality == "CT"
                       : facts.minimum <= -900 && facts.minimum >= -4096 && facts.maximum >= 100 &&
                             facts.maximum < 70000;
  });
}

/// [values, channels], from the labelled voxels of some of the cases.
at::Tensor foreground_values(const Study& study, Indices cases, std::int64_t channels) {
  constexpr std::int64_t kMostCases = 50;
  constexpr std::int64_t kValuesOfACase = 10000;
  std::erase_if(cases, [&](std::int64_t index) { return study[index].classes.empty(); });
  const std::vector<std::int64_t> chosen = spread_indices(std::ssize(cases), kMostCases);
  std::vector<at::Tensor> values(chosen.size());
  for_each_index(std::ssize(chosen), [&](std::int64_t place) {
    const std::int64_t index = cases[chosen[place]];
    const at::Tensor voxels =
        read_truth(study, index, labels_of(study)).labels.flatten().nonzero().flatten();
    const at::Tensor picks =
        (at::arange(kValuesOfACase) * voxels.numel()).floor_divide(kValuesOfACase);
    values[place] = voxels.numel() == 0 ? at::empty({0, channels})
                                        : read_scan(study, index, channels)
                                              .pixels.to(at::kFloat)
                                              .flatten(0, 2)
                                              .index_select(0, voxels.take(picks));
  });
  return at::cat(values).to(at::kDouble);
}

}  // namespace

GridRule surveyed_grid(const Study& study) {
  const Indices all = study.all();
  GridRule rule{.is_physical = all_have_geometry(study)};
  rule.spacing = {1, 1, 1};
  const Spacing spacing = quantiles_by_axis(study, all, rule, 0.5, &ScanGrid::spacing);
  const bool are_volumes =
      std::ranges::all_of(all, [&](std::int64_t index) { return study[index].facts().frames > 1; });
  // Slices stay those of the scanner, unless its voxels are nearly cubes.
  const auto coarsest = std::ranges::max_element(spacing) - spacing.begin();
  if (are_volumes && spacing[coarsest] > 1.2 * spacing[0]) {
    std::rotate(rule.axis_order.begin(), rule.axis_order.begin() + coarsest,
                rule.axis_order.begin() + coarsest + 1);
  }
  rule.usual_spacing = quantiles_by_axis(study, all, rule, 0.5, &ScanGrid::spacing);
  return rule;
}

Spacing median_spacing(const Study& study, const Indices& cases, const GridRule& rule) {
  Spacing spacing = quantiles_by_axis(study, cases, rule, 0.5, &ScanGrid::spacing);
  const Spacing sizes = quantiles_by_axis(study, cases, rule, 0.5, &ScanGrid::sizes);
  const double in_plane = std::max(spacing[1], spacing[2]);
  if (spacing[0] > kAnisotropy * in_plane &&
      kAnisotropy * sizes[0] < std::min(sizes[1], sizes[2])) {
    spacing[0] =
        std::max(quantiles_by_axis(study, cases, rule, 0.1, &ScanGrid::spacing)[0], in_plane);
  }
  return spacing;
}

Index3 median_sizes(const Study& study, const Indices& cases, const GridRule& rule) {
  const Spacing sizes = quantiles_by_axis(study, cases, rule, 0.5, &ScanGrid::resampled_sizes);
  return {std::llround(sizes[0]), std::llround(sizes[1]), std::llround(sizes[2])};
}

double least_thickness(const Study& study, const Indices& cases, const GridRule& rule) {
  std::map<std::int64_t, std::vector<double>> by_class;
  for (const std::int64_t index : cases) {
    const ScanGrid grid(study[index].facts(), rule);
    const auto add = [&](std::int64_t value, std::int64_t voxels, double surface) {
      if (surface > 0) {
        by_class[value].push_back(static_cast<double>(voxels) / surface);
      }
    };
    std::int64_t background = voxel_count(grid.sizes);
    double all_surfaces = 0;
    for (const auto& [value, region] : study[index].as<ScanDetail>().regions) {
      double surface = 0;
      for (std::size_t axis = 0; axis < 3; ++axis) {
        surface += static_cast<double>(region.faces[grid.turn.from[axis]]) / grid.spacing[axis];
      }
      add(labels_of(study).are_instances ? 1 : value, region.voxels, surface);
      background -= region.voxels;
      all_surfaces += surface;
    }
    // It may be what is thin, as the membranes between cells are.
    if (!labels_of(study).are_instances) {
      add(0, background, all_surfaces);
    }
  }
  double least = std::numeric_limits<double>::infinity();
  for (const auto& [value, thicknesses] : by_class) {
    least = std::min(least, quantile_of(thicknesses, 0.1));
  }
  return least;
}

double smallest_object(const Study& study, const Indices& cases, const GridRule& rule) {
  std::vector<double> sizes;
  for (const std::int64_t index : cases) {
    const ScanGrid grid(study[index].facts(), rule);
    const double growth = static_cast<double>(voxel_count(grid.resampled_sizes())) /
                          static_cast<double>(voxel_count(grid.sizes));
    for (const auto& [number, region] : study[index].as<ScanDetail>().regions) {
      sizes.push_back(static_cast<double>(region.voxels) * growth);
    }
  }
  return sizes.empty() ? 0 : quantile_of(sizes, 0.01) / 2;
}

std::vector<ChannelRule> fitted_intensities(const Study& study, const Indices& cases,
                                            std::int64_t channels, const std::string& normalize) {
  std::vector<ChannelRule> rules(channels);
  at::Tensor foreground;
  for (std::int64_t channel = 0; channel < channels; ++channel) {
    if (normalize == "ct" || (normalize == "auto" && is_ct(study, cases, channel, channels))) {
      foreground = foreground.defined() ? foreground : foreground_values(study, cases, channels);
      std::vector<double> values = values_of(foreground.select(1, channel));
      std::ranges::sort(values);
      const at::Tensor own = at::tensor(values, at::kDouble);
      // A foreground of one value, as a phantom's, would be clipped into its background.
      if (!values.empty() && sorted_quantile(values, 0.005) < sorted_quantile(values, 0.995)) {
        rules[channel] = {"stored", sorted_quantile(values, 0.005), sorted_quantile(values, 0.995),
                          own.mean().item<double>(), own.std(false).item<double>()};
      }
    }
  }
  return rules;
}

}  // namespace fovea::segment
