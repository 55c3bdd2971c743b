// Which label file belongs to which image. Nothing here opens either.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fovea/tasks/detect/data/label_folders.h"

namespace fovea::detect {

/// The `images` and `labelTxt` folders inside `folder`, under any of their usual names.
std::optional<FolderPair> folders_inside(const Path& folder, const LayoutRules& rules);
/// For `set/images/val` that is `set/labels/val`; without such a folder, labels lie beside images.
FolderPair folders_for_images(const Path& images, const LayoutRules& rules);

/// Whether there are files that label one image each.
bool has_label_files(const FolderPair& folders);

/// Every image with its label file, and every label file without an image. Subfolders such as
/// `images/train` give the subset.
Scenes pair_scenes(const FolderPair& folders, Findings& findings);

/// The id that a text stands for: its last component, without an image's suffix.
std::string image_id(const std::string& text);

/// One line of a list of ids or image paths, with forward slashes.
struct ListEntry {
  std::string text;
  std::string origin;
};

std::vector<ListEntry> read_list(const Path& list);
/// The scenes that a list names, each once. An id that none has gives a scene without files.
Scenes listed_scenes(const Scenes& all, const Path& list);

}  // namespace fovea::detect
