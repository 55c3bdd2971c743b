#pragma once

#include <memory>

#include "fovea/base/files/output_folder.h"
#include "fovea/data/study/study.h"

namespace fovea {

/// The images and tables that the study's cases come from.
std::vector<Path> input_files(const Study& study);

/// For a table that goes with the file `out`: "boxes.csv" and "counts" give "boxes_counts.csv". The
/// user did not name it, so even `overwrite` replaces only one whose header has that `start`.
Path table_beside(const Path& out, const std::string& what, const std::string& start,
                  bool overwrite);

/// A folder for what is made of the study. Throws InputError if that would remove an input.
std::unique_ptr<OutputFolder> open_output_folder(const Path& path, const Study& study,
                                                 OutputRules rules);

}  // namespace fovea
