#include "fovea/tasks/detect/tile_writer.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <map>

#include "fovea/base/error.h"
#include "fovea/base/files/checksum.h"
#include "fovea/base/files/file_names.h"
#include "fovea/base/files/output_folder.h"
#include "fovea/base/log/progress.h"
#include "fovea/data/batch/parallel.h"
#include "fovea/data/study/fitted_range.h"
#include "fovea/data/study/read_study.h"
#include "fovea/io/table/text_file.h"
#include "fovea/tasks/detect/data/reader.h"
#include "fovea/tasks/detect/predictions/writer.h"
#include "fovea/tasks/detect/tile_image.h"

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

/// Tiles among the scenes would be taken for scenes the next time.
void require_outside(const Path& out, const Path& data) {
  if (lies_within(out, data)) {
    throw InputError("{}: the tiles would lie inside the data, {}; choose another --out",
                     out.string(), data.string());
  }
}

/// For TileRecord::range.
std::vector<double> inversion_range(const Study& study) {
  const std::vector<ImageFacts> all = study.facts(study.all());
  const bool is_needed = std::ranges::any_of(all, [](const ImageFacts& facts) {
    return facts.type != at::kByte && range_for(facts.dicom, 0, 1).inverted;
  });
  return is_needed ? fit_range(all, RangeScope::deep, RangeRule::from_zero) : std::vector<double>();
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

Path subset_folder(const Case& scene) { return scene.subset ? subset_name(*scene.subset) : ""; }

/// The scene's id, shortened if one of its tiles' names would be too long for a file.
std::string id_in_tiles(const Case& scene, const TileRequest& request) {
  std::size_t longest = 0;
  for (const Tile& tile : tiles_of(extent_of(scene), request.tiling)) {
    longest = std::max(longest, (tile_name("", tile) + ".png").size());
  }
  return shortened_name(scene_id(scene), kLongestFileName - longest);
}

/// A group's first scene names it. Its content tells it from other scenes with that id.
std::vector<TileSource> tile_sources(const Study& study, const TileRequest& request) {
  std::map<std::int64_t, std::string> wholes;
  std::vector<TileSource> sources;
  for (const Case& scene : study.cases) {
    const std::uint64_t content = scene.content.value_or(0);
    const std::string id = escaped_utf8(scene_id(scene));
    wholes.emplace(scene.group, fmt::format("{} ({})", id, checksum_text(content)));
    sources.push_back(
        {(subset_folder(scene) / escaped_utf8(id_in_tiles(scene, request))).generic_string(),
         content, wholes[scene.group]});
  }
  return sources;
}

void write_scene_tiles(const Case& scene, const Image& image, const TileRequest& request,
                       const Path& out, const ClassNames& classes, TileCounts& counts) {
  const Path folder = out / subset_folder(scene);
  const std::string id = id_in_tiles(scene, request);
  const bool labelled = scene.as<Annotation>().is_labelled;
  const std::vector<Tile> tiles = tiles_of(extent_of(scene), request.tiling);
  const std::vector<Objects> objects = cut_objects(objects_of(scene), tiles);
  const auto is_skipped = [&](std::size_t i) {
    return request.skip_empty && labelled && objects[i].empty();
  };
  for_each_index(std::ssize(tiles), [&](std::int64_t i) {
    if (is_skipped(i)) {
      return;
    }
    const std::string name = tile_name(id, tiles[i]);
    const auto [pixels, described] = tile_image(image, tiles[i]);
    write_lossless(folder / "images" / name, pixels, colour_channels(image), described);
    if (labelled) {
      write_file(folder / "labelTxt" / (name + ".txt"), dota_label_text(objects[i], classes));
    }
  });
  ++counts.scenes;
  counts.only_fragments += count_only_fragments(objects_of(scene), tiles);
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
  OutputFolder output(request.out, {.keeps_list = false});
  const auto reader = std::make_shared<SceneReader>(
      ReadingSettings{.labels = request.labels, .needs_labels = false});
  const Study study = read_study(reader, {.data = request.data, .subset = "all"});
  require_no_errors(study.findings);
  std::map<std::optional<Subset>, Indices> by_subset;
  for (const std::int64_t index : study.all()) {
    by_subset[study[index].subset].push_back(index);
  }
  for (const auto& entry : by_subset) {
    require_distinct_ids(study, entry.second);
  }

  const TileRecord record{request.tiling, study.classes, inversion_range(study),
                          tile_sources(study, request)};
  TileCounts counts;
  Progress progress("tiling", study.size());
  for (const std::int64_t index : study.all()) {
    write_scene_tiles(study[index], with_black_low(study.image(index), record.range), request,
                      output.staging(), study.classes, counts);
    progress.advance();
  }
  write_tile_record(output.staging(), record);
  output.commit();
  return {{"scenes", counts.scenes},           {"tiles", counts.tiles},
          {"empty_tiles", counts.empty_tiles}, {"boxes", counts.boxes},
          {"fragments", counts.fragments},     {"objects_never_whole", counts.only_fragments},
          {"out", request.out.string()},       {"findings", to_json(study.findings)}};
}

}  // namespace fovea::detect
