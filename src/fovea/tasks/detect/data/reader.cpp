#include "fovea/tasks/detect/data/reader.h"

#include <algorithm>
#include <set>

#include "fovea/base/error.h"
#include "fovea/io/table/text_file.h"

namespace fovea::detect {
namespace {

Case case_of_scene(const SceneFiles& scene, bool is_labelled) {
  Case listed{.name = scene.name,
              .origin = scene.origin,
              .images = {{kMainImage, {scene.image}}},
              .subset = scene.subset,
              .detail = Annotation{scene.labels, scene.yolo_names, is_labelled, {}, scene.coco}};
  if (scene.image.empty() && scene.coco) {
    listed.fault = {
        FindingKind::missing,
        Severity::error,
        fmt::format("{}: its image '{}' is not beside it, nor just once in a folder below",
                    scene.origin, scene.coco->file_name),
        {scene.coco->file_name}};
  } else if (scene.image.empty()) {
    listed.fault = {
        FindingKind::missing,
        Severity::error,
        scene.origin.empty()
            ? fmt::format("{}: there is no image for this label file", scene.labels.string())
            : fmt::format("{}: there is no image with the id '{}'", scene.origin, scene.id),
        {scene.labels.empty() ? scene.id : scene.labels.string()}};
  }
  return listed;
}

/// A test set may come without labels, and then takes no part.
void require_labelled_subsets(SceneListing& listing,
                              const std::set<std::optional<Subset>>& labelled, const Path& data) {
  if (!labelled.empty() && !labelled.contains(Subset::test)) {
    if (const std::size_t count = std::erase_if(
            listing.scenes, [](const SceneFiles& scene) { return scene.subset == Subset::test; })) {
      listing.findings.push_back(
          {FindingKind::left_out,
           Severity::warning,
           fmt::format("{}: its {} test images have no labels, and are left out", data.string(),
                       count),
           {data.string()}});
    }
  }
  for (const SceneFiles& scene : listing.scenes) {
    if (!scene.image.empty() && !labelled.contains(scene.subset)) {
      throw InputError("{}: none of these images has a label file. {}",
                       scene.image.parent_path().string(), kKnownLayouts);
    }
  }
}

}  // namespace

void SceneReader::name_wholes(Cases& cases, const std::optional<TileRecord>& record) {
  std::map<std::string, const TileSource*> recorded;
  if (record) {
    for (const TileSource& source : record->sources) {
      recorded.emplace(escaped_utf8((record->folder / source.name).string()), &source);
    }
  }
  for (Case& tile : cases) {
    const std::optional<TileName> name = parse_tile_name(scene_id(tile));
    if (!name) {
      continue;
    }
    const Path folder = absolute_path(scene_file(tile)).parent_path().parent_path();
    const auto source = recorded.find(escaped_utf8((folder / name->scene).string()));
    tile.whole = source == recorded.end() ? name->scene : source->second->whole;
    tile.whole_content = source == recorded.end() ? 0 : source->second->content;
    source_contents_.emplace(std::pair(name->scene, tile.whole), tile.whole_content);
  }
}

Listing SceneReader::list(const Path& data, bool is_validation) {
  const LabelSettings& labels = settings_.labels;
  SceneListing listing = list_scenes(
      data, {labels.classes.empty() ? settings_.predicted_classes : labels.classes, labels.legacy});
  std::set<std::optional<Subset>> labelled;
  for (const SceneFiles& scene : listing.scenes) {
    if (!scene.labels.empty()) {
      labelled.insert(scene.subset);
    }
  }
  if (settings_.needs_labels) {
    require_labelled_subsets(listing, labelled, data);
  }
  if (!is_validation) {
    tile_record_ = listing.tiles;
    declared_classes_ = listing.classes;
  } else if (!declared_classes_.empty()) {
    add_declared_classes(declared_classes_, listing.classes);
  }
  coco_categories_.merge(listing.coco_categories);
  Listing listed{.findings = listing.findings};
  for (const SceneFiles& scene : listing.scenes) {
    listed.cases.push_back(
        case_of_scene(scene, settings_.needs_labels || labelled.contains(scene.subset)));
  }
  name_wholes(listed.cases, listing.tiles);
  return listed;
}

ReaderTraits SceneReader::traits() const {
  return {.scores_without_images = true, .size_matters = settings_.size_matters};
}

Image SceneReader::decode(const Case& listed, const std::string& role,
                          const ImageReadOptions& options) const {
  Image image = Reader::decode(listed, role, options);
  if (settings_.format) {
    require_usable(image, *settings_.format);
  } else {
    require_one_frame(image.frames());
  }
  return image;
}

void SceneReader::read_labels(Study& study) {
  read_annotations(study, declared_classes_, settings_.labels);
  // A scene that is there both whole and in tiles belongs with its tiles.
  for (Case& scene : study.cases) {
    const std::string id = scene_id(scene);
    for (auto source = source_contents_.lower_bound({id, ""});
         source != source_contents_.end() && source->first.first == id; ++source) {
      if (source->second == 0 || !scene.facts().readable ||
          source->second == scene.facts().digest) {
        scene.whole = source->first.second;
      }
    }
  }
}

}  // namespace fovea::detect
