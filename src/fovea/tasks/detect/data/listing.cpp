#include "fovea/tasks/detect/data/listing.h"

#include <algorithm>
#include <map>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/io/folder.h"
#include "fovea/tasks/detect/data/coco_layout.h"
#include "fovea/tasks/detect/data/pairing.h"
#include "fovea/tasks/detect/data/yolo_layout.h"
#include "fovea/tasks/detect/predictions/result_files.h"

namespace fovea::detect {
namespace {

void append_as(Scenes& scenes, const Scenes& part, Subset subset) {
  for (const SceneFiles& scene : part) {
    scenes.emplace_back(scene).subset = subset;
  }
}

/// Like folders_inside(), and also looks where HRSC2016 keeps its files.
std::optional<FolderPair> data_folders(const Path& folder, const LayoutRules& rules) {
  const Path full = child_folder(folder, {"fulldataset"});
  return folders_inside(full.empty() ? folder : full, rules);
}

/// The id lists of a data set, under "train", "trainval", "val" and "test".
std::map<std::string, Path> find_lists(const Path& folder) {
  const Path sets = child_folder(folder, {"imagesets"});
  std::map<std::string, Path> lists;
  for (const Path& place : {folder, sets, sets.empty() ? sets : child_folder(sets, {"main"})}) {
    for (const Path& file : place.empty() ? std::vector<Path>() : list_files(place)) {
      const std::string stem = lowercase(file.stem().string());
      const std::optional<Subset> subset = parse_subset(stem);
      if (lowercase(file.extension().string()) == ".txt" && (subset || stem == "trainval")) {
        lists.emplace(subset ? subset_name(*subset) : stem, file);
      }
    }
  }
  return lists;
}

std::set<std::string> ids_of(const Scenes& scenes) {
  std::set<std::string> ids;
  for (const SceneFiles& scene : scenes) {
    ids.insert(scene.id);
  }
  return ids;
}

Scenes divided_by_lists(const Scenes& all, const std::map<std::string, Path>& lists,
                        Findings& findings) {
  Scenes held_out;
  for (const Subset subset : {Subset::val, Subset::test}) {
    if (lists.contains(subset_name(subset))) {
      append_as(held_out, listed_scenes(all, lists.at(subset_name(subset))), subset);
    }
  }
  Scenes training;
  if (lists.contains("train") && (lists.contains("val") || !lists.contains("trainval"))) {
    training = listed_scenes(all, lists.at("train"));
  } else {
    training = lists.contains("trainval") ? listed_scenes(all, lists.at("trainval")) : all;
    const std::set<std::string> taken = ids_of(held_out);
    std::erase_if(training, [&](const SceneFiles& scene) { return taken.contains(scene.id); });
  }
  Scenes scenes;
  append_as(scenes, training, Subset::train);
  scenes.insert(scenes.end(), held_out.begin(), held_out.end());
  const std::set<std::string> listed = ids_of(scenes);
  std::vector<std::string> unlisted;
  for (const SceneFiles& scene : all) {
    if (!listed.contains(scene.id)) {
      unlisted.push_back((scene.image.empty() ? scene.labels : scene.image).string());
    }
  }
  if (!unlisted.empty()) {
    findings.push_back({FindingKind::left_out, Severity::warning,
                        fmt::format("{} of {} images are in no id list, and are left out: {}",
                                    unlisted.size(), all.size(), join_first(unlisted, 3)),
                        unlisted});
  }
  return scenes;
}

/// Those of the only year in VOCdevkit, or of the folder itself.
Path below_devkit(const Path& folder) {
  const Path kit = child_folder(folder, {"vocdevkit"});
  const Path above = kit.empty() ? folder : kit;
  std::vector<Path> years = list_folders(above);
  std::erase_if(years, [](const Path& year) {
    return !lowercase(year.filename().string()).starts_with("voc") ||
           child_folder(year, {"jpegimages"}).empty();
  });
  return years.size() == 1 && !data_folders(folder, {}) ? years.front() : folder;
}

/// COCO files yield to a label file for each image, as converters leave both.
std::optional<Scenes> coco_scenes(const Path& folder, const std::optional<FolderPair>& folders,
                                  SceneListing& listing) {
  if (has_label_files(folders.value_or(FolderPair{folder, folder}))) {
    return std::nullopt;
  }
  const std::vector<Path> files = find_coco_files(folder);
  return files.empty() ? std::nullopt : std::optional(read_coco_scenes(files, listing));
}

Scenes folder_scenes(const Path& folder, const LayoutRules& rules, SceneListing& listing) {
  Findings& findings = listing.findings;
  const std::optional<FolderPair> folders = data_folders(folder, rules);
  if (const std::optional<Scenes> scenes = coco_scenes(folder, folders, listing)) {
    return *scenes;
  }
  if (const auto splits = folders ? std::nullopt : find_split_folders(folder)) {
    const auto part = [&](const std::optional<Path>& subset) {
      return subset ? folder_scenes(*subset, rules, listing) : Scenes();
    };
    Scenes scenes;
    append_as(scenes, part(splits->train), Subset::train);
    append_as(scenes, part(splits->val), Subset::val);
    append_as(scenes, part(splits->test), Subset::test);
    return scenes;
  }
  Scenes all = pair_scenes(folders ? *folders : folders_for_images(folder, rules), findings);
  const std::map<std::string, Path> lists = find_lists(folder);
  const auto has_subset = [](const SceneFiles& scene) { return scene.subset.has_value(); };
  return lists.empty() || std::ranges::any_of(all, has_subset)
             ? all
             : divided_by_lists(all, lists, findings);
}

/// The folder that a list of ids belongs to: its own, or one above `ImageSets/Main`.
Path root_of_list(const Path& list) {
  Path folder = absolute_path(list).parent_path();
  for (int level = 0; level < 3; ++level, folder = folder.parent_path()) {
    if (data_folders(folder, {})) {
      return folder;
    }
  }
  throw InputError(
      "{}: expected a folder of images and labels, a YAML or COCO file, or a list of ids that lies "
      "beside "
      "such folders as images and labelTxt",
      list.string());
}

/// A scene that two subsets list is there twice, and needs two names.
void name_scenes(Scenes& scenes, const Path& root) {
  const Path base = absolute_path(root);
  std::set<std::string> taken;
  for (SceneFiles& scene : scenes) {
    const Path file =
        scene.image.empty() && !scene.coco ? Path(scene.labels).replace_extension() : scene.image;
    scene.name =
        file.empty() ? scene.id : absolute_path(file).lexically_relative(base).generic_string();
    while (!taken.insert(scene.name).second) {
      scene.name += fmt::format(" ({})", scene.subset ? subset_name(*scene.subset) : "again");
    }
  }
}

Findings repeated_name_findings(const ClassNames& names, const Path& folder) {
  std::map<std::string, std::size_t> indices;
  Findings findings;
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (const auto [first, is_new] = indices.emplace(class_word(names[index]), index); !is_new) {
      findings.push_back(
          {FindingKind::bad_label,
           Severity::warning,
           fmt::format("{}: the classes {} and {} are both named '{}', and are taken as one",
                       folder.string(), first->second, index, first->first),
           {folder.string()}});
    }
  }
  return findings;
}

/// Gives the scenes the names that their class indices count, and adds them to those declared.
void attach_yolo_names(SceneListing& listing, const YoloDescription& description) {
  std::map<Path, std::shared_ptr<const ClassNames>> by_folder;
  std::map<ClassNames, std::shared_ptr<const ClassNames>> lists;
  for (SceneFiles& scene : listing.scenes) {
    const Path folder = (scene.labels.empty() ? scene.image : scene.labels).parent_path();
    if (folder.empty() || scene.coco) {
      continue;
    }
    auto& names = by_folder[folder];
    if (!names) {
      ClassNames own = description.names;
      if (own.empty() || description.is_numbered) {
        // A classes.txt may name what `nc` only counts.
        const ClassNames beside =
            std::filesystem::is_directory(folder) ? find_yolo_names(folder) : own;
        own = own.empty() || beside.size() == own.size() ? beside : own;
      }
      auto& shared = lists[own];
      if (!shared) {
        shared = std::make_shared<ClassNames>(own);
        add_declared_classes(listing.classes, own);
        append(listing.findings, repeated_name_findings(own, folder));
      }
      names = shared;
    }
    scene.yolo_names = names->empty() ? nullptr : names;
  }
}

}  // namespace

SceneListing list_scenes(const Path& data, const LayoutRules& rules) {
  if (!std::filesystem::exists(data)) {
    throw InputError("{}: no such file or folder", data.string());
  }
  const bool is_folder = std::filesystem::is_directory(data);
  const bool is_coco = !is_folder && is_json_file(data);
  const bool is_list = !is_folder && !is_coco && !is_yaml_file(data);
  const Path root = is_folder ? below_devkit(data)
                    : is_coco ? coco_root(data)
                    : is_list ? root_of_list(data)
                              : absolute_path(data).parent_path();
  const std::optional<Path> yaml = is_coco                ? std::nullopt
                                   : is_folder || is_list ? find_yolo_yaml(root)
                                                          : data;
  const YoloDescription description = yaml ? read_yolo_yaml(*yaml) : YoloDescription();
  if (yaml && description.names.empty()) {
    throw InputError(
        "{}: it has no `names`, nor `nc` beside `train` or `val`; expected a data set's classes",
        yaml->string());
  }

  SceneListing listing;
  if (is_coco) {
    listing.scenes = read_coco_scenes({data}, listing);
  } else if (is_list) {
    listing.scenes = listed_scenes(
        pair_scenes(data_folders(root, rules).value_or(FolderPair()), listing.findings), data);
    std::ranges::for_each(listing.scenes, [](SceneFiles& scene) { scene.subset.reset(); });
  } else if (yaml && !description.sources.empty()) {
    listing.scenes = yolo_scenes(*yaml, description, rules, listing.findings);
  } else {
    const bool has_path = yaml && !description.root.empty();
    listing.scenes = folder_scenes(
        has_path ? yolo_root(*yaml, description, rules, listing.findings) : root, rules, listing);
  }
  if (listing.scenes.empty()) {
    throw InputError("{}: found no images. {}", data.string(), kKnownLayouts);
  }
  name_scenes(listing.scenes, root);
  listing.tiles = read_tile_record(root);
  if (listing.tiles) {
    add_declared_classes(listing.classes, listing.tiles->classes);
  }
  attach_yolo_names(listing, description);
  return listing;
}

}  // namespace fovea::detect
