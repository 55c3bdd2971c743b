#include "fovea/tasks/detect/data/yolo_layout.h"

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/text.h"
#include "fovea/io/folder.h"
#include "fovea/io/table/text_file.h"
#include "fovea/tasks/detect/data/pairing.h"

namespace fovea::detect {
namespace {

Path with_forward_slashes(std::string text) {
  std::ranges::replace(text, '\\', '/');
  return text;
}

/// Data sets are moved without their YAML being changed, so the end of a path that leads nowhere
/// is looked for beside the YAML. Gives an empty path if that fails too.
Path locate_source(const Path& yaml, const std::string& root, const std::string& written) {
  const Path folder = yaml.parent_path();
  const Path source = with_forward_slashes(written);
  // A copy of a data set must not quietly read the original that its `path` still names.
  for (const Path& path : {folder / source, folder / with_forward_slashes(root) / source}) {
    if (std::filesystem::exists(path)) {
      return path.lexically_normal();
    }
  }
  for (auto first = source.begin(); first != source.end(); ++first) {
    Path path = folder;
    std::for_each(first, source.end(), [&](const Path& part) { path /= part; });
    if (!first->empty() && std::filesystem::exists(path)) {
      return path.lexically_normal();
    }
  }
  return {};
}

Scenes source_scenes(const Path& source) {
  if (std::filesystem::is_directory(source)) {
    return pair_scenes(folders_inside(source).value_or(folders_for_images(source)));
  }
  Scenes scenes;
  for (const auto& [text, origin] : read_list(source)) {
    const Path image = locate_source(source, "", text);
    scenes.push_back(scene_for_image(image.empty() ? source.parent_path() / text : image));
    scenes.back().origin = origin;
  }
  return scenes;
}

ClassNames names_in_text_file(const Path& path) {
  ClassNames names;
  for (const std::string& line : read_lines(path)) {
    if (!trim_blanks(line).empty()) {
      names.push_back(trim_blanks(line));
    }
  }
  return names;
}

}  // namespace

bool is_yaml_file(const Path& path) {
  const std::string suffix = lowercase(path.extension().string());
  return suffix == ".yaml" || suffix == ".yml";
}

std::optional<Path> find_yolo_yaml(const Path& folder) {
  std::vector<std::string> found;
  for (const Path& file : list_files(folder)) {
    // Other tools keep YAML files here too, which need not even be valid.
    if (is_yaml_file(file) && read_text(file).find("names") != std::string::npos &&
        !read_yolo_yaml(file).names.empty()) {
      found.push_back(file.string());
    }
  }
  if (found.size() > 1) {
    throw InputError("{} each name classes; give the right one as DATA", join(found, " and "));
  }
  return found.empty() ? std::nullopt : std::optional<Path>(found.front());
}

ClassNames find_yolo_names(const Path& folder) {
  Path above = absolute_path(folder);
  for (int level = 0; level <= 3 && above.has_filename(); ++level, above = above.parent_path()) {
    if (const std::optional<Path> yaml = find_yolo_yaml(above)) {
      return read_yolo_yaml(*yaml).names;
    }
    if (std::filesystem::exists(above / "classes.txt")) {
      return names_in_text_file(above / "classes.txt");
    }
    // Only folders that belong to a layout lead further up, and never to another data set's names.
    const std::string name = lowercase(above.filename().string());
    if (name != "labels" && name != "images" && !parse_subset(name)) {
      break;
    }
  }
  return {};
}

Scenes yolo_scenes(const Path& yaml, const YoloDescription& description) {
  Scenes scenes;
  for (const Subset subset : {Subset::train, Subset::val, Subset::test}) {
    const auto sources = description.sources.find(subset_name(subset));
    if (sources == description.sources.end()) {
      continue;
    }
    for (const std::string& written : sources->second) {
      const Path source = locate_source(absolute_path(yaml), description.root, written);
      if (source.empty() && subset != Subset::test) {
        throw InputError("{}: `{}` names '{}', which does not exist", yaml.string(), sources->first,
                         written);
      }
      for (SceneFiles& scene : source.empty() ? Scenes() : source_scenes(source)) {
        scene.subset = subset;
        scenes.push_back(std::move(scene));
      }
    }
  }
  return scenes;
}

}  // namespace fovea::detect
