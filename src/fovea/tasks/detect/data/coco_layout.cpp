#include "fovea/tasks/detect/data/coco_layout.h"

#include <algorithm>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/io/boxes/coco.h"
#include "fovea/io/folder.h"

namespace fovea::detect {
namespace {

std::vector<std::string> words_of_stem(const Path& file) {
  std::string stem = file.stem().string();
  std::ranges::replace_if(stem, [](char letter) { return letter == '-' || letter == '.'; }, '_');
  return split(stem, '_');
}

/// Of `instances_val2017.json`.
std::optional<Subset> subset_in_name(const Path& file) {
  for (const std::string& word : words_of_stem(file)) {
    if (const auto subset =
            parse_subset(word.substr(0, word.size() - closing_digits(word).size()))) {
      return subset;
    }
  }
  return std::nullopt;
}

/// Finds what a `file_name` means, which each tool counts from another folder.
class CocoImages {
 public:
  explicit CocoImages(const Path& file) : root_(coco_root(file)) {
    for (const Path& base : {root_, child_folder(root_, {"images"})}) {
      for (const std::string& word :
           base.empty() ? std::vector<std::string>() : words_of_stem(file)) {
        if (const Path named = child_folder(base, {lowercase(word)}); !named.empty()) {
          folders_.push_back(named);
        }
      }
    }
    folders_.insert(folders_.end(), {root_, root_ / "images"});
  }

  /// Empty unless just one image fits.
  Path find(const Path& name) {
    for (const Path& folder : folders_) {
      if (std::error_code absent; std::filesystem::is_regular_file(folder / name, absent)) {
        return (folder / name).lexically_normal();
      }
    }
    if (!by_name_) {
      by_name_.emplace();
      for (const Path& image : list_files(root_, Depth::recursive)) {
        by_name_->emplace(image.filename(), image);
      }
    }
    return by_name_->count(name.filename()) == 1 ? by_name_->find(name.filename())->second : Path();
  }

 private:
  Path root_;
  std::vector<Path> folders_;
  std::optional<std::multimap<Path, Path>> by_name_;
};

void add_coco_file(const Path& file, std::optional<Subset> subset, Scenes& scenes,
                   SceneListing& listing) {
  CocoFile coco = read_coco(file);
  for (const std::string& fault : coco.faults) {
    listing.findings.push_back({FindingKind::bad_label, Severity::error, fault, {file.string()}});
  }
  if (coco.outlines > 0) {
    listing.findings.push_back(
        {FindingKind::left_out,
         Severity::warning,
         fmt::format("{}: {} objects have polygons or masks, and their upright boxes are taken",
                     file.string(), coco.outlines),
         {file.string()}});
  }
  CocoImages images(file);
  std::set<std::string> used;
  for (CocoImage& image : coco.images) {
    for (const BoxLabel& box : image.labels.boxes) {
      used.insert(box.name);
    }
    scenes.push_back({.id = Path(image.file_name).stem().string(),
                      .image = images.find(image.file_name),
                      .labels = file,
                      .origin = file.string(),
                      .subset = subset,
                      .coco = std::make_shared<CocoImage>(std::move(image))});
  }
  // Roboflow lists the data set's own name as a first category, which no object has.
  ClassNames names;
  for (const CocoCategory& category : coco.categories) {
    if (category.id != "0" || used.contains(category.name)) {
      names.push_back(category.name);
    }
    listing.coco_categories.emplace(category.id, category.name);
  }
  add_declared_classes(listing.classes, names);
}

}  // namespace

bool is_json_file(const Path& path) { return lowercase(path.extension().string()) == ".json"; }

std::string place_in(const Path& file, std::int64_t line) {
  return fmt::format("{}:{}{}", file.string(), is_json_file(file) ? " annotation " : "", line);
}

std::vector<Path> find_coco_files(const Path& folder) {
  const Path annotations = child_folder(folder, {"annotations"});
  std::vector<Path> files;
  for (const Path& place : {folder, annotations}) {
    std::ranges::copy_if(place.empty() ? std::vector<Path>() : list_files(place),
                         std::back_inserter(files), is_json_file);
  }
  // COCO's own archive has key points and captions for the same images.
  const auto is_of_instances = [](const Path& file) {
    return words_of_stem(file)[0] == "instances";
  };
  const bool has_instances = std::ranges::any_of(files, is_of_instances);
  std::erase_if(files, [&](const Path& file) {
    return (has_instances && !is_of_instances(file)) || !may_be_coco(file);
  });
  return files;
}

Path coco_root(const Path& file) {
  const Path folder = absolute_path(file).parent_path();
  return lowercase(folder.filename().string()) == "annotations" ? folder.parent_path() : folder;
}

Scenes read_coco_scenes(const std::vector<Path>& files, SceneListing& listing) {
  Scenes scenes;
  std::set<std::optional<Subset>> subsets;
  for (const Path& file : files) {
    const std::optional<Subset> subset = files.size() > 1 ? subset_in_name(file) : std::nullopt;
    if (files.size() > 1 && (!subset || !subsets.insert(subset).second)) {
      throw InputError(
          "{} are all COCO files, and are not named after one subset each; give the right one as "
          "DATA, and any other as --val",
          join_first({files.begin(), files.end()}, 5));
    }
    add_coco_file(file, subset, scenes, listing);
  }
  return scenes;
}

}  // namespace fovea::detect
