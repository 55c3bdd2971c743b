#include "fovea/tasks/detect/data/label_folders.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string_view>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/io/folder.h"

namespace fovea::detect {
namespace {

/// The oldest first. Versions are positions here.
constexpr std::array<std::string_view, 3> kDotaVersions = {"v1.0", "v1.5", "v2.0"};
/// The classes that later versions brought.
constexpr std::array<std::pair<std::string_view, std::size_t>, 3> kLaterDotaClasses = {
    {{"container-crane", 1}, {"airport", 2}, {"helipad", 2}}};

/// Of `labelTxt-v1.5`, or of `DOTA-v1.5_train`, which is what its archive unpacks to.
std::optional<std::size_t> version_of_folder(const Path& folder) {
  const std::string name = class_key(folder.filename().string());
  for (std::size_t version = 0; version < kDotaVersions.size(); ++version) {
    const std::string archive = fmt::format("dota-{}-", kDotaVersions[version]);
    if (name == fmt::format("labeltxt-{}", kDotaVersions[version]) ||
        (name.starts_with(archive) && parse_subset(name.substr(archive.size())))) {
      return version;
    }
  }
  return std::nullopt;
}

/// `trainset_reclabelTxt`, `Train_Task2_gt` or `DOTA-v1.5_train_hbb`.
bool holds_horizontal_boxes(const Path& name) {
  const std::string text = lowercase(name.string());
  return text.ends_with("reclabeltxt") || text.ends_with("task2_gt") || text.ends_with("_hbb");
}

/// The oldest version that has all of DOTA's classes among these.
std::size_t version_for_classes(const ClassNames& classes) {
  const ClassIndex index(classes);
  std::size_t version = 0;
  for (const auto& [name, since] : kLaterDotaClasses) {
    version = index.find(std::string(name)).empty() ? version : since;
  }
  return version;
}

/// Whether a folder that names no version has a class that came with this one.
bool has_classes_of(const Path& folder, std::size_t version) {
  return std::ranges::any_of(list_files(folder, Depth::recursive), [&](const Path& file) {
    const std::string text = file.extension() == ".txt" ? class_key(read_file(file)) : "";
    return std::ranges::any_of(kLaterDotaClasses, [&](const auto& later) {
      return later.second == version && text.find(later.first) != std::string::npos;
    });
  });
}

Path chosen_label_folder(const Path& plain, const std::map<std::size_t, Path>& versions,
                         const LayoutRules& rules) {
  const ClassNames classes = resolve_classes(rules.classes);
  const std::size_t wanted = rules.legacy ? 0 : version_for_classes(classes);
  const auto fitting = versions.lower_bound(wanted);
  if (!plain.empty()) {
    // The archive of v1.0 unpacks to `labelTxt`, but users copy any version there.
    const bool is_older = wanted > 0 && fitting != versions.end() &&
                          lowercase(plain.filename().string()) == "labeltxt" &&
                          !has_classes_of(plain, wanted);
    return is_older ? fitting->second : plain;
  }
  const auto& [version, folder] = fitting == versions.end() ? *versions.rbegin() : *fitting;
  const bool is_named = rules.classes.size() == 1 && classes.size() > 1;
  if (is_named && version != wanted && !rules.legacy) {
    throw InputError(
        "{}: these are the labels of DOTA-{}, but --classes is {}; unpack labelTxt-{} beside them, "
        "or pass --classes dota-{}",
        folder.string(), kDotaVersions[version], rules.classes[0], kDotaVersions[wanted],
        kDotaVersions[version]);
  }
  return folder;
}

enum class LabelContent : std::uint8_t { oriented, horizontal, notes };

LabelContent content_of(const Path& subfolder, const FolderPair& folders) {
  const Path below = subfolder.lexically_relative(folders.labels);
  // A folder that the images have too is the user's own, whatever its name.
  if (!folders.images.empty() && std::filesystem::exists(folders.images / below)) {
    return LabelContent::oriented;
  }
  if (std::ranges::any_of(below, holds_horizontal_boxes)) {
    return LabelContent::horizontal;
  }
  const bool is_meta =
      version_of_folder(folders.labels) && lowercase(below.filename().string()) == "meta";
  return is_meta ? LabelContent::notes : LabelContent::oriented;
}

}  // namespace

FolderPair find_label_folders(const Path& folder, const LayoutRules& rules) {
  const Path plain = child_folder(folder, {"labeltxt", "labels", "annotations", "annfiles"});
  std::map<std::size_t, Path> versions;
  std::vector<Path> all;
  for (const Path& child : list_folders(folder)) {
    const std::optional<std::size_t> version = version_of_folder(child);
    if (version) {
      versions.emplace(*version, child);
    }
    if (version || child == plain || holds_horizontal_boxes(child.filename())) {
      all.push_back(child);
    }
  }
  const Path chosen = versions.empty() ? plain : chosen_label_folder(plain, versions, rules);
  std::erase(all, chosen);
  return {.labels = chosen, .other_labels = chosen.empty() ? std::vector<Path>() : all};
}

void keep_oriented_labels(std::vector<Path>& files, const FolderPair& folders, Findings& findings) {
  std::map<Path, LabelContent> contents;
  for (const Path& file : files) {
    if (!contents.contains(file.parent_path())) {
      contents.emplace(file.parent_path(), content_of(file.parent_path(), folders));
    }
  }
  const bool has_oriented = std::ranges::any_of(
      contents, [](const auto& entry) { return entry.second == LabelContent::oriented; });
  const LabelContent kept = has_oriented ? LabelContent::oriented : LabelContent::horizontal;
  std::erase_if(files, [&](const Path& file) { return contents[file.parent_path()] != kept; });
  std::vector<std::string> read;
  std::vector<std::string> others(folders.other_labels.begin(), folders.other_labels.end());
  for (const auto& [folder, content] : contents) {
    (content == kept ? read : others).push_back(folder.string());
  }
  if (!has_oriented && !read.empty()) {
    findings.push_back({FindingKind::bad_label, Severity::warning,
                        fmt::format("{}: these are DOTA's horizontal boxes, and are read as there "
                                    "are no others; unpack the oriented ones beside them",
                                    read.front()),
                        read});
  }
  if (!others.empty() && !read.empty()) {
    const bool has_versions = std::ranges::any_of(folders.other_labels, [](const Path& other) {
      return version_of_folder(other).has_value();
    });
    findings.push_back({FindingKind::left_out, Severity::warning,
                        fmt::format("the labels in {} are read, and those in {} are passed over{}",
                                    join_first(read, 3), join_first(others, 6),
                                    has_versions ? "; --classes chooses DOTA's version" : ""),
                        others});
  }
}

}  // namespace fovea::detect
