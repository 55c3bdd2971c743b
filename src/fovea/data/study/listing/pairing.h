// Which file belongs to which case, by their names alone.
#pragma once

#include <string>
#include <vector>

#include "fovea/base/files/files.h"
#include "fovea/data/study/findings.h"

namespace fovea {

struct Pairing {
  /// One for each name; empty where there is none.
  std::vector<Path> partners;
  std::vector<Path> left_over;
  /// An error for each name that several files fit.
  Findings findings;
};

/// Pairs `names`, which are paths below some folder, with `files` below `folder`. They agree in
/// their subfolders and stems, in any letter case if need be; a file's stem may end in one of
/// `endings` too, such as "_x2".
Pairing pair_files(const std::vector<std::string>& names, const Path& folder,
                   const std::vector<Path>& files, const std::vector<std::string>& endings = {});

/// The same where each side may have a start and an end of its own, which all its stems share:
/// "img_7" goes with "7_mask".
Pairing pair_files_by_core(const std::vector<std::string>& names, const Path& folder,
                           const std::vector<Path>& files);

/// What pairs an image's names across files: no folder, no image suffix, lower case, and a whole
/// number without its leading zeros. "scans\ID_1f.dcm" gives "id_1f".
std::string image_key(const std::string& name);

}  // namespace fovea
