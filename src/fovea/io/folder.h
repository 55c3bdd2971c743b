#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "fovea/base/files/files.h"
#include "fovea/io/folder_walk.h"
#include "fovea/io/image/image_names.h"

namespace fovea {

/// All listings are sorted by path, leave out clutter, and follow links as walk_folder() does. They
/// throw InputError if `folder` cannot be read. What they leave out, they note in the current
/// PassedOver; without one, an unreadable subfolder is an InputError too.
/// A broken link is listed as a file, so that its reader reports it.
std::vector<Path> list_files(const Path& folder, Depth depth = Depth::direct);
std::vector<Path> list_folders(const Path& folder);

/// For samples that are no images: those of `files` that `is_sample` takes. The rest are noted.
std::vector<Path> samples_among(std::vector<Path> files,
                                const std::function<bool(const Path&)>& is_sample);

/// The subfolder with the first of these names that is there, in any letter case; else empty.
Path child_folder(const Path& folder, const std::vector<std::string>& names);

/// The files with an image's content, and those with an image's suffix, so that a damaged image is
/// reported and not passed over. By image_file_role(), parts of others and other kinds are left
/// out.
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
