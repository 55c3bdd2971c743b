#include "fovea/tasks/detect/defaults.h"

#include <algorithm>
#include <map>
#include <set>

#include "fovea/base/error.h"
#include "fovea/weights/pytorch/weights.h"

namespace fovea::detect {
namespace {

// HRSC2016's images, which are taken whole, reach about 1,500 pixels.
constexpr std::int64_t kLongestWholeSide = 2048;
constexpr int kUsualTileSize = 600;
constexpr std::int64_t kLargestDefaultInput = 608;

std::int64_t longer_side(const Scene& scene) {
  return std::max(scene.extent.width, scene.extent.height);
}

std::int64_t median_longer_side(const Scenes& scenes) {
  std::vector<std::int64_t> sides(scenes.size());
  std::ranges::transform(scenes, sides.begin(), longer_side);
  std::ranges::sort(sides);
  return sides[sides.size() / 2];
}

void take_class_order(SceneSet& data, const ClassNames& order) {
  if (!std::ranges::is_permutation(data.classes, order, {}, class_key, class_key)) {
    return;
  }
  std::vector<int> new_label(order.size());
  ClassNames classes(order.size());
  for (std::size_t old = 0; old < order.size(); ++old) {
    const auto place = std::ranges::find(order, class_key(data.classes[old]), class_key);
    new_label[old] = static_cast<int>(place - order.begin());
    classes[new_label[old]] = data.classes[old];
  }
  data.classes = classes;
  for (Scene& scene : data.scenes) {
    for (Object& object : scene.objects) {
      object.label = new_label[object.label];
    }
  }
}

void suggest_tiling(const Scenes& training, std::optional<Tiling> known, Options& options,
                    const OptionSet& set) {
  Tiling& tiling = options.preprocessing.tiling;
  if (!known && !set.given(tiling.size)) {
    known = tiling_in_names(training, set.given(tiling.scales) ? "size" : options.tile_names);
  }
  const bool is_large = median_longer_side(training) > kLongestWholeSide;
  set.suggest(tiling.size, known ? known->size : is_large ? kUsualTileSize : 0);
  const bool as_known = known && known->size == tiling.size;
  set.suggest(tiling.overlap, as_known ? known->overlap : usual_overlap(tiling.size));
  set.suggest(tiling.scales, as_known ? known->scales : Tiling().scales);
  if (tiling.size == 0 && tiling.scales != Tiling().scales) {
    throw InputError("--scales needs tiles; give --tile-size too");
  }
}

}  // namespace

void suggest_from_start(const InitOptions& init, SceneSet& data, Options& options,
                        const OptionSet& set) {
  Architecture& architecture = options.architecture;
  // A resumed run has all of these from its config.toml, and no longer needs the file.
  const bool all_given = set.given(architecture.backbone) && set.given(architecture.head_norm) &&
                         set.given(options.labels.classes);
  if (init.file.empty() || all_given) {
    return;
  }
  if (std::filesystem::is_directory(init.file) || is_model_file(init.file)) {
    const ModelInfo info = read_model_info(init.file);
    if (info.task == kTaskName) {
      const ModelSettings start = model_settings(info, init.file);
      set.suggest(architecture.backbone, start.architecture.backbone);
      set.suggest(architecture.head_norm, start.architecture.head_norm);
      if (!set.given(options.labels.classes)) {
        take_class_order(data, start.classes);
      }
    }
    return;
  }
  StateDict weights = read_weights(init.file).weights;
  put_prefix(weights, "base_network.", StateDict(weights));
  set.suggest(architecture.backbone, backbone_of(weights).value_or(architecture.backbone));
  set.suggest(architecture.head_norm, has_head_norm(weights));
}

void suggest_from_data(const Scenes& training, const std::optional<Tiling>& recorded,
                       const std::vector<double>& deep_range, Options& options,
                       const OptionSet& set) {
  Preprocessing& steps = options.preprocessing;
  suggest_tiling(training, recorded, options, set);
  const std::int64_t side =
      steps.tiling.size > 0 ? steps.tiling.size : median_longer_side(training);
  set.suggest(steps.image_size, static_cast<int>(std::clamp<std::int64_t>((side + 31) / 32 * 32, 64,
                                                                          kLargestDefaultInput)));
  steps.trained_side =
      steps.tiling.size > 0 ? side : longer_side(std::ranges::max(training, {}, longer_side));
  if (!deep_range.empty()) {
    const double black = std::min(deep_range[0], 0.0);
    set.suggest(steps.format.range,
                std::vector{black, deep_range[1] > black ? deep_range[1] : black + 1});
  }
  require_valid(steps);

  const bool as_published = options.augment == "reference";
  set.suggest(options.rules.clamp_to_image, as_published);
  set.suggest(options.rules.min_extent, as_published ? 10 : 0);
  set.suggest(options.rules.min_cells, as_published ? 3 : 0);
}

std::optional<Tiling> tiling_in_names(const Scenes& scenes, const std::string& tile_names) {
  std::vector<TileName> names;
  std::int64_t size = 0;
  for (const Scene& scene : scenes) {
    const std::optional<TileName> name = parse_tile_name(scene.id);
    if (!name || longer_side(scene) > kMaxTileSize) {
      return std::nullopt;
    }
    names.push_back(*name);
    size = std::max(size, longer_side(scene));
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
