#include "fovea/tasks/detect/data/layout.h"

#include <algorithm>
#include <map>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/json_reader.h"
#include "fovea/base/log.h"
#include "fovea/base/text.h"
#include "fovea/io/folder.h"
#include "fovea/io/table/text_file.h"
#include "fovea/tasks/detect/data/pairing.h"
#include "fovea/tasks/detect/data/yolo_layout.h"
#include "fovea/tasks/detect/scores/result_files.h"

namespace fovea::detect {
namespace {

constexpr const char* kTileRecordName = "tiles.json";
constexpr int kTileRecordVersion = 1;

void append_as(Scenes& scenes, const Scenes& part, Subset subset) {
  for (const Scene& scene : part) {
    scenes.emplace_back(scene).subset = subset;
  }
}

/// Like folders_inside(), and also looks where HRSC2016 keeps its files.
std::optional<FolderPair> data_folders(const Path& folder) {
  const Path full = child_folder(folder, {"fulldataset"});
  return folders_inside(full.empty() ? folder : full);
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
  for (const Scene& scene : scenes) {
    ids.insert(scene.id);
  }
  return ids;
}

Scenes divided_by_lists(const Scenes& all, const std::map<std::string, Path>& lists) {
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
    std::erase_if(training, [&](const Scene& scene) { return taken.contains(scene.id); });
  }
  Scenes scenes;
  append_as(scenes, training, Subset::train);
  scenes.insert(scenes.end(), held_out.begin(), held_out.end());
  const std::set<std::string> listed = ids_of(scenes);
  if (const auto unlisted = std::ranges::count_if(
          all, [&](const Scene& scene) { return !listed.contains(scene.id); })) {
    log_info(
        fmt::format("{} of {} images are in no id list, and are left out", unlisted, all.size()));
  }
  return scenes;
}

Scenes folder_scenes(const Path& folder) {
  const std::optional<FolderPair> folders = data_folders(folder);
  if (const auto splits = folders ? std::nullopt : find_split_folders(folder)) {
    Scenes scenes;
    append_as(scenes, folder_scenes(splits->train), Subset::train);
    append_as(scenes, splits->val ? folder_scenes(*splits->val) : Scenes(), Subset::val);
    append_as(scenes, splits->test ? folder_scenes(*splits->test) : Scenes(), Subset::test);
    return scenes;
  }
  Scenes all = pair_files(folders.value_or(folders_for_images(folder)));
  const std::map<std::string, Path> lists = find_lists(folder);
  const auto has_subset = [](const Scene& scene) { return scene.subset.has_value(); };
  return lists.empty() || std::ranges::any_of(all, has_subset) ? all : divided_by_lists(all, lists);
}

/// The folder that a list of ids belongs to: its own, or one above `ImageSets/Main`.
Path root_of_list(const Path& list) {
  Path folder = absolute_path(list).parent_path();
  for (int level = 0; level < 3; ++level, folder = folder.parent_path()) {
    if (data_folders(folder)) {
      return folder;
    }
  }
  throw InputError(
      "{}: expected a folder of images and labels, a YAML file, or a list of ids that lies beside "
      "such folders as images and labelTxt",
      list.string());
}

void read_tile_record(const Path& folder, Layout& layout) {
  const Path own = folder / kTileRecordName;
  const bool is_subset = parse_subset(absolute_path(folder).filename().string()).has_value();
  const Path path = is_subset && !std::filesystem::exists(own)
                        ? absolute_path(folder).parent_path() / kTileRecordName
                        : own;
  if (!std::filesystem::exists(path)) {
    return;
  }
  const std::string source = path.string() + ": not a usable record of `fovea tile`";
  const Json record = parse_json(read_text(path), source);
  try {
    if (record.at("version").get<int>() > kTileRecordVersion) {
      throw InputError("it has version {}, which needs a newer Fovea", record["version"].dump());
    }
    layout.tiling = tiling_from_json(record.at("tiling"));
    layout.classes = record.at("classes").get<ClassNames>();
  } catch (const std::exception& fault) {
    throw InputError("{}: {}", source, fault.what());
  }
}

/// A scene that two subsets list is there twice, and needs two names.
void name_scenes(Scenes& scenes, const Path& root) {
  const Path base = absolute_path(root);
  std::set<std::string> taken;
  for (Scene& scene : scenes) {
    const Path& file = scene.image.empty() ? scene.labels : scene.image;
    scene.name =
        file.empty() ? scene.id : absolute_path(file).lexically_relative(base).generic_string();
    while (!taken.insert(scene.name).second) {
      scene.name += fmt::format(" ({})", scene.subset ? subset_name(*scene.subset) : "again");
    }
  }
}

/// Gives the scenes the names that their class indices count, and adds them to those declared.
void attach_yolo_names(Layout& layout, const ClassNames& from_yaml) {
  std::map<Path, std::shared_ptr<const ClassNames>> by_folder;
  for (Scene& scene : layout.scenes) {
    const Path folder = (scene.labels.empty() ? scene.image : scene.labels).parent_path();
    if (folder.empty()) {
      continue;
    }
    auto& names = by_folder[folder];
    if (!names) {
      names = std::make_shared<ClassNames>(from_yaml.empty() ? find_yolo_names(folder) : from_yaml);
      layout.classes.insert(layout.classes.end(), names->begin(), names->end());
    }
    scene.yolo_names = names->empty() ? nullptr : names;
  }
}

}  // namespace

Layout find_layout(const Path& data) {
  if (!std::filesystem::exists(data)) {
    throw InputError("{}: no such file or folder", data.string());
  }
  const bool is_folder = std::filesystem::is_directory(data);
  const bool is_list = !is_folder && !is_yaml_file(data);
  const Path root = is_folder ? data
                    : is_list ? root_of_list(data)
                              : absolute_path(data).parent_path();
  const std::optional<Path> yaml = is_folder || is_list ? find_yolo_yaml(root) : data;
  const YoloDescription description = yaml ? read_yolo_yaml(*yaml) : YoloDescription();
  if (yaml && description.names.empty()) {
    throw InputError("{}: it has no `names`, expected the classes of a data set", yaml->string());
  }

  Layout layout;
  if (is_list) {
    layout.scenes = listed_scenes(pair_files(data_folders(root).value_or(FolderPair())), data);
    std::ranges::for_each(layout.scenes, [](Scene& scene) { scene.subset.reset(); });
  } else if (yaml && !description.sources.empty()) {
    layout.scenes = yolo_scenes(*yaml, description);
  } else {
    layout.scenes = folder_scenes(root);
  }
  if (layout.scenes.empty()) {
    throw InputError(
        "{}: found no images, expected images/ and labelTxt/ (DOTA), AllImages/ and Annotations/ "
        "(HRSC2016), or images/, labels/ and a YAML file (YOLO-OBB)",
        data.string());
  }
  name_scenes(layout.scenes, root);
  read_tile_record(root, layout);
  attach_yolo_names(layout, description.names);
  return layout;
}

void apply_split_file(Scenes& scenes, const Path& file) {
  std::vector<std::string> names(scenes.size());
  std::ranges::transform(scenes, names.begin(), &Scene::name);
  const std::vector<std::optional<Subset>> subsets = read_split(file, names);
  for (std::size_t i = 0; i < scenes.size(); ++i) {
    if (subsets[i] || !names[i].starts_with(kValidationPrefix)) {
      scenes[i].subset = subsets[i];
    }
  }
  if (const std::size_t count = std::erase_if(scenes, [](const Scene& s) { return !s.subset; })) {
    log_info(fmt::format("{} images are not in {}, and are left out", count, file.string()));
  }
}

void require_distinct_ids(const Scenes& scenes) {
  std::map<std::string, const Scene*> by_id;
  std::vector<std::string> clashes;
  const auto file = [](const Scene& scene) {
    return (scene.image.empty() ? scene.labels : scene.image).string();
  };
  for (const Scene& scene : scenes) {
    if (const auto [other, is_new] = by_id.emplace(result_id(scene.id), &scene); !is_new) {
      clashes.push_back(fmt::format("{} and {}", file(*other->second), file(scene)));
    }
  }
  if (!clashes.empty()) {
    throw InputError("images are known by their file's stem, which these share: {}",
                     join_first(clashes, 20));
  }
}

bool has_labels(const Scenes& scenes, std::optional<Subset> subset) {
  return std::ranges::any_of(
      scenes, [&](const Scene& scene) { return scene.subset == subset && !scene.labels.empty(); });
}

Scenes scenes_to_score(const Scenes& scenes, const std::vector<Subset>& wanted, const Path& data) {
  Scenes chosen = scenes;
  const auto subset =
      std::ranges::find_if(wanted, [&](Subset candidate) { return has_labels(scenes, candidate); });
  if (subset != wanted.end()) {
    std::erase_if(chosen, [&](const Scene& scene) { return scene.subset != *subset; });
    log_info(fmt::format("{}: taking the {} images of its {} subset", data.string(), chosen.size(),
                         subset_name(*subset)));
  }
  return chosen;
}

void write_tile_record(const Path& folder, const Tiling& tiling, const ClassNames& classes) {
  const Json record = {
      {"version", kTileRecordVersion}, {"tiling", to_json(tiling)}, {"classes", classes}};
  write_file(folder / kTileRecordName, json_text(record, 2) + "\n");
}

}  // namespace fovea::detect
