#pragma once

#include <memory>

#include "fovea/base/files/output_folder.h"
#include "fovea/data/study/study.h"

namespace fovea {

/// The images and tables that the study's cases come from.
std::vector<Path> input_files(const Study& study);

/// A folder for what is made of the study. Throws InputError if that would remove an input.
std::unique_ptr<OutputFolder> open_output_folder(const Path& path, const Study& study,
                                                 OutputRules rules);

}  // namespace fovea
