#include "fovea/tasks/detect/data/pairing.h"

#include <algorithm>
#include <map>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/data/study/listing/pairing.h"
#include "fovea/io/folder.h"
#include "fovea/io/table/text_file.h"

namespace fovea::detect {
namespace {

std::vector<std::string> image_folder_names() { return {"images", "allimages", "jpegimages"}; }

/// DOTA's archives of images unpack to `part1/images` and so on.
bool has_image_parts(const Path& folder) {
  return std::ranges::any_of(list_folders(folder), [](const Path& child) {
    const std::string name = lowercase(child.filename().string());
    return name != "part" && name == "part" + closing_digits(name) &&
           !child_folder(child, {"images"}).empty();
  });
}

/// Beside images, lists and notes are text files too.
bool is_label_file(const Path& path, bool beside_images) {
  const std::string suffix = lowercase(path.extension().string());
  const std::string stem = lowercase(path.stem().string());
  const bool is_note = stem == "classes" || stem.starts_with("readme") || stem == "license";
  const bool is_list = beside_images && (stem == "trainval" || parse_subset(stem));
  return (suffix == ".txt" || suffix == ".xml") && !is_note && !is_list && !stem.ends_with(".aux");
}

std::optional<Subset> subset_of_key(const std::string& key) {
  const std::size_t slash = key.find('/');
  return slash == std::string::npos ? std::nullopt : parse_subset(key.substr(0, slash));
}

std::vector<Path> label_files(const FolderPair& folders) {
  std::vector<Path> files =
      folders.labels.empty() ? std::vector<Path>() : list_files(folders.labels, Depth::recursive);
  std::erase_if(files, [&](const Path& file) {
    return !is_label_file(file, folders.labels == folders.images);
  });
  return files;
}

/// Pairs what is left by stem alone, where just one file fits: archives add folders of their own.
void pair_by_stem(Scenes& scenes, std::map<std::string, Path>& unpaired) {
  std::map<std::string, std::vector<std::string>> keys_by_stem;
  for (const auto& [key, file] : unpaired) {
    keys_by_stem[file.stem().string()].push_back(key);
  }
  std::map<std::string, std::int64_t> uses;
  for (const SceneFiles& scene : scenes) {
    ++uses[scene.id];
  }
  for (SceneFiles& scene : scenes) {
    if (scene.labels.empty() && uses[scene.id] == 1 && keys_by_stem[scene.id].size() == 1) {
      scene.labels = unpaired.extract(keys_by_stem[scene.id].front()).mapped();
    }
  }
}

std::string without_leading_zeros(const std::string& id) {
  return id.substr(std::min(id.find_first_not_of('0'), id.size()));
}

}  // namespace

std::optional<FolderPair> folders_inside(const Path& folder, const LayoutRules& rules) {
  FolderPair folders = find_label_folders(folder, rules);
  folders.images = child_folder(folder, image_folder_names());
  if (folders.images.empty() && folders.labels.empty()) {
    return std::nullopt;
  }
  if (((folders.images.empty() || !rules.legacy) && has_image_parts(folder)) ||
      (folders.images.empty() && !list_images(folder, Depth::direct).empty())) {
    folders.images = folder;
  }
  if (folders.labels.empty()) {
    folders.labels = folders.images;
  }
  return folders;
}

FolderPair folders_for_images(const Path& images, const LayoutRules& rules) {
  const Path whole = absolute_path(images);
  Path above = whole;
  for (int level = 0; level < 3 && above.has_filename(); ++level, above = above.parent_path()) {
    if (std::ranges::count(image_folder_names(), lowercase(above.filename().string())) == 0) {
      continue;
    }
    const FolderPair beside = find_label_folders(above.parent_path(), rules);
    const Path wanted = absolute_path(beside.labels / whole.lexically_relative(above));
    if (!beside.labels.empty() && std::filesystem::is_directory(wanted)) {
      return {images, wanted, beside.other_labels};
    }
  }
  return {images, images};
}

bool has_label_files(const FolderPair& folders) { return !label_files(folders).empty(); }

Scenes pair_scenes(const FolderPair& folders, Findings& findings) {
  const std::vector<Path> images =
      folders.images.empty() ? std::vector<Path>() : list_images(folders.images);
  std::vector<std::string> names;
  names.reserve(images.size());
  for (const Path& image : images) {
    names.push_back(image.lexically_relative(folders.images).generic_string());
  }
  std::vector<Path> labels = label_files(folders);
  keep_oriented_labels(labels, folders, findings);
  const Pairing pairing = pair_files(names, folders.labels, labels);
  require_no_errors(pairing.findings);
  Scenes scenes;
  for (std::size_t i = 0; i < images.size(); ++i) {
    scenes.push_back({.id = images[i].stem().string(),
                      .image = images[i],
                      .labels = pairing.partners[i],
                      .subset = subset_of_key(names[i])});
  }
  std::map<std::string, Path> unpaired;
  for (const Path& file : pairing.left_over) {
    unpaired.emplace(file.lexically_relative(folders.labels).generic_string(), file);
  }
  pair_by_stem(scenes, unpaired);
  std::vector<std::string> spare;
  for (const auto& [key, file] : unpaired) {
    // Such as `labels/train_original`, which Ultralytics keeps beside the labels in use.
    const bool in_spare_folder = !folders.images.empty() && key.find('/') != std::string::npos &&
                                 !std::filesystem::exists((folders.images / key).parent_path());
    if (in_spare_folder) {
      spare.push_back(file.string());
    } else {
      scenes.push_back({.id = file.stem().string(), .labels = file, .subset = subset_of_key(key)});
    }
  }
  if (!spare.empty()) {
    findings.push_back({FindingKind::left_out, Severity::warning,
                        fmt::format("{} label files belong to no image, and are passed over: {}",
                                    spare.size(), join_first(spare, 3)),
                        spare});
  }
  return scenes;
}

std::string image_id(const std::string& text) {
  return without_image_suffix(Path(text).filename());
}

std::vector<ListEntry> read_list(const Path& list) {
  std::vector<ListEntry> entries;
  std::set<std::string> seen;
  std::int64_t number = 0;
  for (const std::string& line : read_lines(list)) {
    ++number;
    std::string text = trim_blanks(line);
    std::ranges::replace(text, '\\', '/');
    if (!text.empty() && seen.insert(text).second) {
      entries.push_back({text, fmt::format("{}:{}", list.string(), number)});
    }
  }
  return entries;
}

Scenes listed_scenes(const Scenes& all, const Path& list) {
  std::multimap<std::string, const SceneFiles*> by_id;
  std::multimap<std::string, const SceneFiles*> by_number;
  for (const SceneFiles& scene : all) {
    by_id.emplace(escaped_utf8(scene.id), &scene);
    by_number.emplace(without_leading_zeros(scene.id), &scene);
  }
  Scenes listed;
  for (const auto& [text, origin] : read_list(list)) {
    const std::string id = image_id(text);
    if (by_id.count(id) > 1) {
      throw InputError("{}: {} images have the id '{}', expected one", origin, by_id.count(id), id);
    }
    if (by_id.contains(id)) {
      listed.push_back(*by_id.find(id)->second);
    } else if (by_number.count(id) == 1) {
      listed.push_back(*by_number.find(id)->second);
    } else {
      listed.push_back({.id = id});
    }
    listed.back().origin = origin;
  }
  return listed;
}

}  // namespace fovea::detect
