#include "fovea/tasks/detect/defaults.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "fovea/base/error.h"
#include "fovea/data/study/audit/labels.h"
#include "fovea/data/study/fitted_range.h"
#include "fovea/score/intervals.h"
#include "fovea/tasks/detect/data/annotation.h"
#include "fovea/tasks/detect/geometry/spatial_index.h"

namespace fovea::detect {
namespace {

// HRSC2016's images, which are taken whole, reach about 1,500 pixels.
constexpr std::int64_t kLongestWholeSide = 2048;
constexpr int kUsualTileSize = 600;
constexpr std::int64_t kLargestDefaultInput = 608;
// In input pixels: two cells of the heat map.
constexpr std::int64_t kLeastShrunkObject = 8;

std::vector<std::int64_t> sorted_longer_sides(const Fit& fit) {
  std::vector<std::int64_t> sides;
  for (const std::int64_t index : fit.training) {
    sides.push_back(extent_of(fit.study[index]).longer_side());
  }
  std::ranges::sort(sides);
  return sides;
}

std::int64_t median_side(const std::vector<std::int64_t>& sorted) {
  return sorted[sorted.size() / 2];
}

/// The side of the tiles that scenes need; 0 if they can be taken whole.
int needed_tile_size(const Fit& fit, int input_side) {
  const std::int64_t scene_side = median_side(sorted_longer_sides(fit));
  if (scene_side > kLongestWholeSide) {
    return kUsualTileSize;
  }
  std::vector<std::int64_t> lengths;
  for (const std::int64_t index : fit.training) {
    for (const Object& object : objects_of(fit.study[index])) {
      const Bounds box = bounds_of(object.corners);
      lengths.push_back(std::llround(std::max(box.width(), box.height())));
    }
  }
  std::ranges::sort(lengths);
  // A smaller input than the default may shrink scenes further only while their objects show.
  if (lengths.empty() || scene_side * kLargestDefaultInput <= kLongestWholeSide * input_side ||
      median_side(lengths) * input_side >= kLeastShrunkObject * scene_side) {
    return 0;
  }
  // The overlap is a third of a small tile, and should hold an object.
  return std::max(input_side, static_cast<int>(3 * median_side(lengths)));
}

void suggest_tiling(const Fit& fit, std::optional<Tiling> known, Options& options,
                    const OptionSet& set) {
  Tiling& tiling = options.preprocessing.tiling;
  if (!known && !set.given(tiling.size)) {
    known = tiling_in_names(fit, set.given(tiling.scales) ? "size" : options.tile_names);
  }
  set.suggest(tiling.size,
              known ? known->size : needed_tile_size(fit, options.preprocessing.image_size));
  const bool as_known = known && known->size == tiling.size;
  set.suggest(tiling.overlap, as_known ? known->overlap : usual_overlap(tiling.size));
  set.suggest(tiling.scales, as_known ? known->scales : Tiling().scales);
  if (tiling.size == 0 && tiling.scales != Tiling().scales) {
    throw InputError("--scales needs tiles; give --tile-size too");
  }
}

/// The narrowest that holds every training image without shrinking it further.
double common_aspect(const Fit& fit) {
  double width = 0;
  double height = 0;
  for (const std::int64_t index : fit.training) {
    const Extent image = extent_of(fit.study[index]);
    width = std::max(width,
                     static_cast<double>(image.width) / static_cast<double>(image.longer_side()));
    height = std::max(height,
                      static_cast<double>(image.height) / static_cast<double>(image.longer_side()));
  }
  return std::clamp(width / height, 0.01, 100.0);
}

/// Suppression that spares nearly all labelled neighbours, even where their boxes are found a
/// little larger.
double sparing_iou(const Fit& fit) {
  constexpr double kSparedShare = 0.98;
  constexpr double kMostIou = 0.7;
  std::vector<double> overlaps = {0};
  for (const std::int64_t scene : fit.training) {
    Objects objects = objects_of(fit.study[scene]);
    std::erase_if(objects, std::mem_fn(&Object::is_crowd));
    const SpatialIndex index = index_of(objects);
    for (const Object& object : objects) {
      double& most = overlaps.emplace_back();
      for (const std::size_t other : index.meeting(bounds_of(object.corners))) {
        if (&objects[other] != &object && objects[other].label == object.label) {
          most = std::max(most, iou(object.corners, objects[other].corners));
        }
      }
    }
  }
  return std::min(std::round(100 * (quantile_of(overlaps, kSparedShare) + kSuppressionIou)) / 100,
                  kMostIou);
}

bool are_all_upright(const Fit& fit) {
  return std::ranges::all_of(fit.training, [&](std::int64_t index) {
    return std::ranges::all_of(objects_of(fit.study[index]), is_upright, &Object::corners);
  });
}

/// The input's side at which the smaller objects of whole images still have enough pixels. Steps
/// are then several times quicker where all objects are large.
std::int64_t side_that_objects_need(const Fit& fit) {
  constexpr double kEnoughPixels = 20;
  constexpr double kSmallestShare = 0.05;
  constexpr double kLeastSide = 320;
  std::vector<double> shares = {1};
  for (const std::int64_t index : fit.training) {
    for (const Object& object : objects_of(fit.study[index])) {
      const Rectangle shape = enclosing_rectangle(object.corners);
      shares.push_back(std::min(shape.width, shape.height) /
                       static_cast<double>(extent_of(fit.study[index]).longer_side()));
    }
  }
  return std::llround(std::clamp<double>(kEnoughPixels / quantile_of(shares, kSmallestShare),
                                         kLeastSide, kLargestDefaultInput));
}

void suggest_sizes(const Fit& fit, Preprocessing& steps, const OptionSet& set) {
  const std::vector<std::int64_t> sides = sorted_longer_sides(fit);
  const std::int64_t usual = steps.tiling.size > 0 ? steps.tiling.size : median_side(sides);
  const std::int64_t side =
      steps.tiling.size > 0 ? usual : std::min(usual, side_that_objects_need(fit));
  set.suggest(steps.image_size, static_cast<int>(std::clamp<std::int64_t>((side + 31) / 32 * 32, 64,
                                                                          kLargestDefaultInput)));
  // A few large scenes among small images are tiled, unless the user wants all of them whole.
  const std::int64_t longest_whole =
      set.given(steps.tiling.size)
          ? sides.back()
          : *std::prev(std::ranges::upper_bound(sides, kLargeSceneFactor * median_side(sides)));
  set.suggest(steps.trained_side, steps.tiling.size > 0 ? usual : longest_whole);
}

}  // namespace

void suggest_from_start(const Job& job, Options& options) {
  const OptionSet& set = *job.options;
  std::string& normalize = options.preprocessing.normalize;
  // A classifier's weights have no prefix.
  const bool is_backbone =
      job.start ? take_prefix(job.start->weights, "base_network.").empty() : job.init.pretrained;
  set.suggest(normalize, is_backbone ? "imagenet" : "reference");
  if (!job.start) {
    return;
  }
  const ModelFile& start = *job.start;
  Architecture found = options.architecture;
  if (start.info.task == kTaskName) {
    const ModelSpec spec = to_model_spec(start.info, start.path);
    found = spec.architecture;
    set.suggest(normalize, spec.preprocessing.normalize);
    options.labels.preferred_order = start.info.classes;
  } else if (start.info.task.empty()) {
    StateDict weights = start.weights;
    put_prefix(weights, "base_network.", start.weights);
    found = {backbone_of(weights).value_or(found.backbone), has_head_norm(weights)};
  }
  set.suggest(options.architecture.backbone, found.backbone);
  set.suggest(options.architecture.head_norm, found.head_norm);
}

void suggest_from_data(const Fit& fit, const std::optional<TileRecord>& record, Options& options,
                       const OptionSet& set) {
  Preprocessing& steps = options.preprocessing;
  options.labels.classes = fit.study.classes;
  suggest_tiling(fit, record ? std::optional(record->tiling) : std::nullopt, options, set);
  suggest_sizes(fit, steps, set);
  set.suggest(steps.format.range, record && !record->range.empty()
                                      ? record->range
                                      : fit_range(fit.study.facts(fit.training), RangeScope::deep,
                                                  RangeRule::from_zero));
  require_valid(steps);

  const bool as_published = options.augment == "reference";
  set.suggest(steps.aspect, as_published || steps.tiling.size > 0 ? 1 : common_aspect(fit));
  set.suggest(options.architecture.is_upright, are_all_upright(fit));
  set.suggest(options.decoding.nms_iou, sparing_iou(fit));
  set.suggest(options.mirror, !names_left_and_right(fit.study.classes));
  set.suggest(options.rules.clamp_to_image, as_published);
  set.suggest(options.rules.min_extent, as_published ? 10 : 0);
  set.suggest(options.rules.min_cells, as_published ? 3 : 0);
}

std::optional<Tiling> tiling_in_names(const Fit& fit, const std::string& tile_names) {
  std::vector<TileName> names;
  std::int64_t size = 0;
  for (const std::int64_t index : fit.training) {
    const std::optional<TileName> name = parse_tile_name(scene_id(fit.study[index]));
    size = std::max(size, extent_of(fit.study[index]).longer_side());
    if (!name || size > kMaxTileSize) {
      return std::nullopt;
    }
    names.push_back(*name);
  }
  std::set<double> scales;
  // Tiles that moved back to an edge start anywhere, so the commonest second origin is the step.
  std::map<std::int64_t, std::int64_t> second_origins;
  for (const TileName& name : names) {
    scales.insert(scale_of(name, tile_names));
    for (const std::int64_t origin : {name.left, name.top}) {
      if (origin >= size / 2 && origin <= size) {
        ++second_origins[origin];
      }
    }
  }
  Tiling tiling{.size = static_cast<int>(size), .scales = {scales.begin(), scales.end()}};
  const auto step = std::ranges::max_element(
      second_origins, {}, [](const auto& entry) { return std::pair(entry.second, entry.first); });
  tiling.overlap = step == second_origins.end() ? usual_overlap(tiling.size)
                                                : static_cast<int>(size - step->first);
  return tiling;
}

}  // namespace fovea::detect
