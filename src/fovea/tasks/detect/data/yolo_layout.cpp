#include "fovea/tasks/detect/data/yolo_layout.h"

#include <algorithm>
#include <map>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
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
/// is looked for in `folder`. Gives an empty path if that fails too.
Path locate_source(const Path& folder, const std::string& written) {
  const Path source = with_forward_slashes(written);
  if (std::filesystem::exists(folder / source)) {
    return (folder / source).lexically_normal();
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

/// Whether the description's first subset is below `root`. Ultralytics forgives a leading "../".
bool holds_sources(const Path& root, const YoloDescription& description) {
  std::error_code closed;
  for (const char* subset : {"train", "val", "test"}) {
    if (const auto found = description.sources.find(subset); found != description.sources.end()) {
      const std::string source = with_forward_slashes(found->second.front()).string();
      return std::filesystem::is_directory(root, closed) &&
             (std::filesystem::exists(root / source, closed) ||
              (source.starts_with("../") &&
               std::filesystem::exists(root / source.substr(3), closed)));
    }
  }
  return std::filesystem::is_directory(root, closed);
}

Scenes source_scenes(const Path& source, const LayoutRules& rules, Findings& findings) {
  if (std::filesystem::is_directory(source)) {
    const std::optional<FolderPair> inside = folders_inside(source, rules);
    return pair_scenes(inside ? *inside : folders_for_images(source, rules), findings);
  }
  Scenes scenes;
  std::map<Path, Path> label_folders;
  for (const auto& [text, origin] : read_list(source)) {
    const Path found = locate_source(source.parent_path(), text);
    const Path image = found.empty() ? source.parent_path() / text : found;
    SceneFiles& scene = scenes.emplace_back(
        SceneFiles{.id = image.stem().string(), .image = image, .origin = origin});
    const auto [folder, is_new] = label_folders.try_emplace(image.parent_path());
    if (is_new && std::filesystem::is_directory(folder->first)) {
      folder->second = folders_for_images(folder->first, rules).labels;
    }
    if (const Path labels = folder->second / (scene.id + ".txt");
        !folder->second.empty() && std::filesystem::exists(labels)) {
      scene.labels = labels;
    }
  }
  return scenes;
}

/// Other tools keep YAML files beside the data too, which need not even be valid.
bool may_describe_data(const Path& file) {
  const std::string text = "\n" + read_text(file);
  const auto holds = [&](std::string_view part) { return text.find(part) != std::string::npos; };
  return holds("names") || (holds("\nnc") && (holds("\ntrain") || holds("\nval")));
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
  std::vector<std::string> named;
  std::vector<std::string> numbered;
  for (const Path& file : list_files(folder)) {
    if (is_yaml_file(file) && may_describe_data(file)) {
      if (const YoloDescription description = read_yolo_yaml(file); !description.names.empty()) {
        (description.is_numbered ? numbered : named).push_back(file.string());
      }
    }
  }
  const std::vector<std::string>& found = named.empty() ? numbered : named;
  if (found.size() > 1) {
    throw InputError("{} each name classes; give the right one as DATA", join(found, " and "));
  }
  return found.empty() ? std::nullopt : std::optional<Path>(found.front());
}

ClassNames find_yolo_names(const Path& folder) {
  Path above = absolute_path(folder);
  for (int level = 0; level <= 3 && above.has_filename(); ++level, above = above.parent_path()) {
    const std::optional<Path> yaml = find_yolo_yaml(above);
    const YoloDescription description = yaml ? read_yolo_yaml(*yaml) : YoloDescription();
    for (const char* name : {"classes.txt", "obj.names", "_darknet.labels"}) {
      if ((!yaml || description.is_numbered) && std::filesystem::exists(above / name)) {
        return names_in_text_file(above / name);
      }
    }
    if (yaml) {
      return description.names;
    }
    // Only folders that belong to a layout lead further up, and never to another data set's names.
    const std::string name = lowercase(above.filename().string());
    if (name != "labels" && name != "images" && !name.starts_with("obj") && !parse_subset(name)) {
      break;
    }
  }
  return {};
}

Path yolo_root(const Path& yaml, const YoloDescription& description, const LayoutRules& rules,
               Findings& findings) {
  Path own = absolute_path(yaml).parent_path();
  const Path written = with_forward_slashes(description.root);
  if (written.empty() || (rules.legacy && holds_sources(own, description))) {
    return own;
  }
  const auto report = [&](const std::string& what) {
    findings.push_back({FindingKind::left_out,
                        Severity::warning,
                        fmt::format("{}: {}", yaml.string(), what),
                        {yaml.string()}});
  };
  // Ultralytics starts from the working folder or from its `datasets`, and YOLOv5's own files from
  // the folder above theirs.
  const Path here = std::filesystem::current_path();
  for (const Path& start : {own, here, own / "datasets", here / "datasets", own.parent_path()}) {
    Path root = absolute_path(start / written);
    // `path: .` is the file's own folder, wherever the command is typed.
    if (!holds_sources(root, description) || (start != own && root == start)) {
      continue;
    }
    if (std::filesystem::equivalent(root, own)) {
      return own;
    }
    if (holds_sources(own, description)) {
      report(
          fmt::format("the data are read from {}, as its `path` says, and not from its own "
                      "folder; remove that line to read those",
                      root.string()));
    }
    return root;
  }
  if (absolute_path(own / written) != own) {
    report(fmt::format("the data are not at its `path`, {}, so its own folder is read",
                       description.root));
  }
  return own;
}

Scenes yolo_scenes(const Path& yaml, const YoloDescription& description, const LayoutRules& rules,
                   Findings& findings) {
  const Path root = yolo_root(yaml, description, rules, findings);
  Scenes scenes;
  for (const Subset subset : {Subset::train, Subset::val, Subset::test}) {
    const auto sources = description.sources.find(subset_name(subset));
    if (sources == description.sources.end()) {
      continue;
    }
    for (const std::string& written : sources->second) {
      const Path source = locate_source(root, written);
      if (source.empty() && subset != Subset::test) {
        throw InputError("{}: `{}` names '{}', which does not exist in {}", yaml.string(),
                         sources->first, written, root.string());
      }
      for (SceneFiles& scene : source.empty() ? Scenes() : source_scenes(source, rules, findings)) {
        scene.subset = subset;
        scenes.push_back(std::move(scene));
      }
    }
  }
  return scenes;
}

}  // namespace fovea::detect
