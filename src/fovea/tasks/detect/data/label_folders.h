// Which labels to read. DOTA comes with several versions of them, and with horizontal boxes beside
// the oriented ones, all under the same file names.
#pragma once

#include <vector>

#include "fovea/data/study/findings.h"
#include "fovea/tasks/detect/data/scene_files.h"

namespace fovea::detect {

/// Either folder may be empty, and both may be the same.
struct FolderPair {
  Path images;
  Path labels;
  /// The folders beside `labels` that hold other labels for the same images.
  std::vector<Path> other_labels;
};

/// The labels in `folder`, under any of their usual names; `images` is left empty. Throws
/// InputError if `rules` name a version of DOTA and there are only others.
FolderPair find_label_folders(const Path& folder, const LayoutRules& rules);

/// Takes DOTA's horizontal boxes and its notes on the images out of `files`, which lie below
/// `folders.labels`. Where there was a choice, a finding says which labels are read.
void keep_oriented_labels(std::vector<Path>& files, const FolderPair& folders, Findings& findings);

}  // namespace fovea::detect
