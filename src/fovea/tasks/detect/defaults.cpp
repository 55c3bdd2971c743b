#include "fovea/tasks/detect/defaults.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "fovea/base/error.h"
#include "fovea/data/study/audit/labels.h"
#include "fovea/data/study/fitted_range.h"
#include "fovea/tasks/detect/data/annotation.h"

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

void suggest_sizes(const Fit& fit, Preprocessing& steps, const OptionSet& set) {
  const std::vector<std::int64_t> sides = sorted_longer_sides(fit);
  const std::int64_t usual = steps.tiling.size > 0 ? steps.tiling.size : median_side(sides);
  set.suggest(steps.image_size, static_cast<int>(std::clamp<std::int64_t>(
                                    (usual + 31) / 32 * 32, 64, kLargestDefaultInput)));
  // A few large scenes among small images are tiled, unless the user wants all of them whole.
  const std::int64_t longest_whole =
      set.given(steps.tiling.size)
          ? sides.back()
          : *std::prev(std::ranges::upper_bound(sides, kLargeSceneFactor * median_side(sides)));
  set.suggest(steps.trained_side, steps.tiling.size > 0 ? usual : longest_whole);
}

}  // namespace

void suggest_from_start(const ModelFile& start, Options& options, const OptionSet& set) {
  Architecture found = options.architecture;
  if (start.info.task == kTaskName) {
    found = to_model_spec(start.info, start.path).architecture;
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
