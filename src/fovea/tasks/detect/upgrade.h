// Run folders of format version 1.
#pragma once

#include "fovea/tasks/detect/options.h"
#include "fovea/workflow/task_kind.h"

namespace fovea::detect {

/// Such a run mirrored whatever its classes were, took labels of any size, and kept repeated boxes.
/// Its input was the paper's square.
void upgrade_format_1(Options& options);
/// For each scene, a checksum of its labels over that of its image file.
std::map<std::string, std::uint64_t> format_1_checksums(const Study& study);

}  // namespace fovea::detect
