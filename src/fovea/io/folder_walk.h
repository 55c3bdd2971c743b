#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "fovea/base/files/files.h"

namespace fovea {

enum class Depth : std::uint8_t { direct, recursive };

/// Hidden names, `Thumbs.db`, `__MACOSX`, `lost+found` and their kin: what systems leave in
/// folders.
bool is_clutter(const Path& path);

/// All that is in a folder but clutter. Each list is sorted.
struct FolderWalk {
  /// With the broken links.
  std::vector<Path> files;
  std::vector<Path> broken_links;
  std::vector<Path> folders;
  /// Links that were not followed, as they lead to one of `folders`, or back up.
  std::vector<Path> repeats;
  /// With the cause. The walk's own folder may be among them.
  std::map<Path, std::string> unreadable;
};

/// Follows links, and reads each folder once: under its own name if that is on the way, and else
/// under the nearest link's. It enters no further folder once it has `most_files`. Never throws.
FolderWalk walk_folder(const Path& folder, Depth depth,
                       std::size_t most_files = std::numeric_limits<std::size_t>::max());

}  // namespace fovea
