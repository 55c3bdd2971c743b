#include "fovea/tasks/detect/tile_writer.h"

#include <algorithm>
#include <map>

#include "fovea/base/error.h"
#include "fovea/base/progress.h"
#include "fovea/data/batch/parallel.h"
#include "fovea/tasks/detect/data/audit.h"

namespace fovea::detect {
namespace {

struct TileCounts {
  std::int64_t scenes = 0;
  std::int64_t tiles = 0;
  std::int64_t empty_tiles = 0;
  std::int64_t boxes = 0;
  std::int64_t fragments = 0;
  std::int64_t only_fragments = 0;
};

Finding unreadable_scene(const Scene& scene, const std::string& message, const DataOptions& data) {
  return {FindingKind::unreadable,
          data.skip_unreadable ? Severity::warning : Severity::error,
          message,
          {scene.image.string()}};
}

/// Tiles among the scenes would be taken for scenes the next time.
void require_outside(const Path& out, const Path& data) {
  const Path way = std::filesystem::weakly_canonical(absolute_path(out))
                       .lexically_relative(std::filesystem::weakly_canonical(absolute_path(data)));
  if (*way.begin() != "..") {
    throw InputError("{}: the tiles would lie inside the data, {}; choose another --out",
                     out.string(), data.string());
  }
}

/// Headers and labels only, so that no scene is decoded twice.
SceneSet read_scenes_to_tile(const TileRequest& request) {
  const Layout layout = find_layout(request.data.data);
  SceneSet set{.scenes = layout.scenes};
  remove_incomplete(set.scenes, request.data.skip_unreadable, set.findings);
  for (Scene& scene : set.scenes) {
    try {
      const ImageShape shape = read_image_shape(scene.image);
      scene.extent = {shape.width, shape.height};
      scene.orientation = shape.orientation;
    } catch (const InputError& fault) {
      set.findings.push_back(unreadable_scene(scene, fault.what(), request.data));
    }
  }
  remove_unreadable(set.scenes);
  set.classes = read_labels(set.scenes, layout.classes, request.labels, set.findings);
  accept_findings(set.findings);
  return set;
}

Image read_scene_image(const Scene& scene, const DataOptions& data) {
  Image image = read_image(scene.image, {data.accept_truncated});
  if (image.frames() != 1) {
    throw InputError("{}: it has {} frames, expected one", scene.image.string(), image.frames());
  }
  if (image.dicom && image.dicom->inverted) {
    throw InputError("{}: it is MONOCHROME1, which a tile cannot record", scene.image.string());
  }
  return image;
}

/// TIFF where PNG would lose values, or would take a band for alpha.
void write_tile_image(const Path& folder, const std::string& name, const Image& image,
                      const Tile& tile) {
  const at::Tensor pixels = tile_pixels(image.pixels[0], tile);
  const std::int64_t bands = colour_channels(image);
  if (pixels.scalar_type() != at::kFloat && (bands == 1 || bands == 3)) {
    write_png(folder / (name + ".png"), pixels);
  } else {
    write_tiff(folder / (name + ".tif"), pixels);
  }
}

/// Objects that no tile keeps as more than a fragment: they are larger than the overlap allows.
std::int64_t count_only_fragments(Objects objects, const std::vector<Tile>& tiles) {
  for (int i = 0; i < std::ssize(objects); ++i) {
    objects[i] = {.corners = objects[i].corners, .label = i};
  }
  std::vector<bool> kept(objects.size());
  for (const Objects& inside : cut_objects(objects, tiles)) {
    for (const Object& object : inside) {
      kept[object.label] = kept[object.label] || object.flag != kFragmentFlag;
    }
  }
  return std::count(kept.begin(), kept.end(), false);
}

void write_scene_tiles(const Scene& scene, const TileRequest& request, const ClassNames& classes,
                       bool labelled, TileCounts& counts) {
  const Image image = read_scene_image(scene, request.data);
  const Path folder = scene.subset ? request.out / subset_name(*scene.subset) : request.out;
  const std::vector<Tile> tiles = tiles_of(scene.extent, request.tiling);
  const std::vector<Objects> objects = cut_objects(scene.objects, tiles);
  const auto is_skipped = [&](std::size_t i) {
    return request.skip_empty && labelled && objects[i].empty();
  };
  for_each_index(std::ssize(tiles), [&](std::int64_t i) {
    if (is_skipped(i)) {
      return;
    }
    const std::string name = tile_name(scene.id, tiles[i]);
    write_tile_image(folder / "images", name, image, tiles[i]);
    if (labelled) {
      write_file(folder / "labelTxt" / (name + ".txt"), dota_label_text(objects[i], classes));
    }
  });
  ++counts.scenes;
  counts.only_fragments += count_only_fragments(scene.objects, tiles);
  for (std::size_t i = 0; i < tiles.size(); ++i) {
    counts.tiles += is_skipped(i) ? 0 : 1;
    counts.empty_tiles += objects[i].empty() ? 1 : 0;
    counts.boxes += std::ssize(objects[i]);
    counts.fragments += std::ranges::count(objects[i], kFragmentFlag, &Object::flag);
  }
}

}  // namespace

Json write_tiles(const TileRequest& request) {
  if (request.tiling.size == 0) {
    throw InputError("--tile-size is 0, expected at least 32");
  }
  require_valid(request.tiling);
  require_outside(request.out, request.data.data);
  const SceneSet set = read_scenes_to_tile(request);
  std::map<std::optional<Subset>, Scenes> by_subset;
  for (const Scene& scene : set.scenes) {
    by_subset[scene.subset].push_back(scene);
  }
  for (const auto& entry : by_subset) {
    require_distinct_ids(entry.second);
  }

  TileCounts counts;
  std::vector<Finding> failures;
  Progress progress("tiling", std::ssize(set.scenes));
  for (const auto& [subset, scenes] : by_subset) {
    const bool labelled = has_labels(scenes, subset);
    for (const Scene& scene : scenes) {
      try {
        write_scene_tiles(scene, request, set.classes, labelled, counts);
      } catch (const InputError& fault) {
        failures.push_back(unreadable_scene(scene, fault.what(), request.data));
      }
      progress.advance();
    }
  }
  accept_findings(failures);
  write_tile_record(request.out, request.tiling, set.classes);
  return {{"scenes", counts.scenes},           {"tiles", counts.tiles},
          {"empty_tiles", counts.empty_tiles}, {"boxes", counts.boxes},
          {"fragments", counts.fragments},     {"objects_never_whole", counts.only_fragments},
          {"out", request.out.string()}};
}

}  // namespace fovea::detect
