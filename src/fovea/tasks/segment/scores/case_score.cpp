#include "fovea/tasks/segment/scores/case_score.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "fovea/data/transform/regions.h"
#include "fovea/io/image/pixel_values.h"
#include "fovea/score/intervals.h"
#include "fovea/workflow/report_panels.h"

namespace fovea::segment {
namespace {

using LabelPair = std::pair<std::int64_t, std::int64_t>;

/// The voxels for each pair of a true and a found label.
std::map<LabelPair, std::int64_t> count_pairs(const at::Tensor& truth, const at::Tensor& found) {
  std::map<LabelPair, std::int64_t> counts;
  with_label_values(truth, [&](const auto* own) {
    with_label_values(found, [&](const auto* other) {
      for (std::int64_t first = 0, end = 0, all = truth.numel(); first < all; first = end) {
        while (end < all && own[end] == own[first] && other[end] == other[first]) {
          ++end;
        }
        counts[{own[first], other[first]}] += end - first;
      }
    });
  });
  return counts;
}

/// From an IoU of one half on, no object has two matches, but for two exact halves of it.
Overlap match_objects(const std::map<LabelPair, std::int64_t>& pairs) {
  std::map<std::int64_t, std::int64_t> true_sizes;
  std::map<std::int64_t, std::int64_t> found_sizes;
  for (const auto& [pair, voxels] : pairs) {
    true_sizes[pair.first] += voxels;
    found_sizes[pair.second] += voxels;
  }
  true_sizes.erase(0);
  found_sizes.erase(0);
  std::set<std::int64_t> true_matches;
  std::set<std::int64_t> found_matches;
  for (const auto& [pair, voxels] : pairs) {
    const auto [own, other] = pair;
    if (own != 0 && other != 0 && 3 * voxels >= true_sizes[own] + found_sizes[other] &&
        !true_matches.contains(own) && found_matches.insert(other).second) {
      true_matches.insert(own);
    }
  }
  return {std::ssize(true_sizes), std::ssize(found_sizes), std::ssize(true_matches)};
}

/// `truth` and `found` both have some voxels.
void measure_surfaces(const at::Tensor& truth, const at::Tensor& found, bool has_depth,
                      const SurfaceRule& rule, ClassScore& score) {
  const std::array surfaces = {surface_of(truth, has_depth), surface_of(found, has_depth)};
  // Distances are float32, and often equal the tolerance exactly.
  const double tolerance = rule.tolerance * (1 + 1e-6);
  double near = 0;
  double all = 0;
  score.hd95 = 0;
  for (const std::size_t side : {0, 1}) {
    std::vector<double> distances =
        values_of(distances_to(surfaces[1 - side], rule.spacing).masked_select(surfaces[side]));
    std::ranges::sort(distances);
    score.hd95 = std::max(score.hd95, sorted_quantile(distances, 0.95));
    near += static_cast<double>(std::ranges::upper_bound(distances, tolerance) - distances.begin());
    all += static_cast<double>(distances.size());
  }
  score.nsd = near / all;
}

void add_surface_scores(const at::Tensor& truth, const at::Tensor& found, const SurfaceRule& rule,
                        CaseScore& scored) {
  const auto [depth, height, width] = sizes_of(truth);
  const double diagonal = std::hypot(depth > 1 ? depth * rule.spacing[0] : 0,
                                     height * rule.spacing[1], width * rule.spacing[2]);
  const std::map<std::int64_t, RegionFacts> true_regions = region_facts(truth);
  const std::map<std::int64_t, RegionFacts> found_regions = region_facts(found);
  for (auto& [value, score] : scored.classes) {
    score.hd95 = diagonal;
    score.nsd = 0;
    if (score.voxels.truth > 0 && score.voxels.found > 0) {
      const VoxelBox box = true_regions.at(value).box.with(found_regions.at(value).box);
      measure_surfaces(box.of(truth) == value, box.of(found) == value, depth > 1, rule, score);
    }
  }
}

}  // namespace

CaseScore score_case(const at::Tensor& predicted, const Truth& truth, bool are_instances,
                     const std::optional<SurfaceRule>& surfaces) {
  const at::Tensor found =
      truth.ignored.defined() ? predicted.masked_fill(truth.ignored, 0) : predicted;
  const std::map<LabelPair, std::int64_t> pairs = count_pairs(truth.labels, found);
  CaseScore scored;
  for (const auto& [pair, voxels] : pairs) {
    const auto [own, other] = are_instances ? LabelPair(pair.first != 0, pair.second != 0) : pair;
    scored.classes[own].voxels.truth += voxels;
    scored.classes[other].voxels.found += voxels;
    scored.classes[own].voxels.both += own == other ? voxels : 0;
  }
  scored.classes.erase(0);
  if (are_instances) {
    scored.objects = match_objects(pairs);
  } else if (surfaces) {
    add_surface_scores(truth.labels, found, *surfaces, scored);
  }
  return scored;
}

std::map<std::int64_t, Metrics> class_metrics(const std::vector<CaseScore>& cases,
                                              std::span<const double> counts) {
  struct Sums {
    double cases, dice, iou, hd95, nsd;
  };
  std::map<std::int64_t, Sums> sums;
  for (std::size_t row = 0; row < cases.size(); ++row) {
    for (const auto& [value, score] : cases[row].classes) {
      if (const double count = counts[row]; count > 0 && !score.voxels.is_empty()) {
        Sums& own = sums[value];
        own = {own.cases + count, own.dice + (count * score.voxels.dice()),
               own.iou + (count * score.voxels.iou()), own.hd95 + (count * score.hd95),
               own.nsd + (count * score.nsd)};
      }
    }
  }
  std::map<std::int64_t, Metrics> means;
  for (const auto& [value, own] : sums) {
    means[value] = {{"dice", own.dice / own.cases},
                    {"iou", own.iou / own.cases},
                    {"hd95", own.hd95 / own.cases},
                    {"nsd", own.nsd / own.cases}};
  }
  return means;
}

Metrics pooled_metrics(const std::vector<CaseScore>& cases, std::span<const double> counts,
                       bool are_instances) {
  const std::map<std::int64_t, Metrics> classes = class_metrics(cases, counts);
  const auto mean_of = [&](const char* name) {
    double sum = 0;
    for (const auto& [value, own] : classes) {
      sum += own[name];
    }
    return Metrics::Entry(name,
                          classes.empty() ? kUndefined : sum / static_cast<double>(classes.size()));
  };
  if (!are_instances) {
    return {mean_of("dice"), mean_of("iou"), mean_of("hd95"), mean_of("nsd")};
  }
  double matched = 0;
  double objects = 0;
  double miscount = 0;
  double taken = 0;
  for (std::size_t row = 0; row < cases.size(); ++row) {
    const auto [truth, found, both] = cases[row].objects;
    matched += counts[row] * static_cast<double>(both);
    objects += counts[row] * static_cast<double>(truth + found - both);
    miscount += counts[row] * static_cast<double>(std::abs(found - truth));
    taken += counts[row];
  }
  return {{"matched", objects > 0 ? matched / objects : kUndefined},
          {"count_error", taken > 0 ? miscount / taken : kUndefined},
          mean_of("dice"),
          mean_of("iou")};
}

}  // namespace fovea::segment
