#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fovea/base/files/files.h"

namespace fovea {

enum class Depth : std::uint8_t { direct, recursive };

/// Hidden names, `Thumbs.db`, `desktop.ini` and `__MACOSX`: what systems leave in folders.
bool is_clutter(const Path& path);

/// All listings are sorted by path, leave out clutter and follow links. A broken link is listed as
/// a file, so that its reader reports it. They throw InputError if `folder` cannot be read.
std::vector<Path> list_files(const Path& folder, Depth depth = Depth::direct);
std::vector<Path> list_folders(const Path& folder);

/// The subfolder with the first of these names that is there, in any letter case; else empty.
Path child_folder(const Path& folder, const std::vector<std::string>& names);

/// Whether the suffix is one that images usually have, in any letter case.
bool has_image_suffix(const Path& path);
/// Any other suffix stays, as it may be part of a name such as "scan.2".
std::string without_image_suffix(const Path& path);

/// The files with an image's content, and those with an image's suffix, so that a damaged image is
/// reported and not passed over.
std::vector<Path> list_images(const Path& folder, Depth depth = Depth::recursive);

/// The images among a command's inputs, in the order given and each once. A file stands for itself
/// and a folder for all images below it. Throws InputError that lists every input that is absent
/// and every folder without an image.
std::vector<Path> collect_images(const std::vector<Path>& inputs);

struct SplitFolders {
  Path train;
  std::optional<Path> val;
  std::optional<Path> test;
};

/// Empty unless `folder` has a training subfolder. Takes the usual spellings in any letter case,
/// such as "Training" and "valid", and refuses two folders for one subset.
std::optional<SplitFolders> find_split_folders(const Path& folder);

}  // namespace fovea
