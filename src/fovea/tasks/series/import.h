#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/workflow/task_kind.h"

namespace fovea::series {

/// Each field is explained by its option's help.
struct ImportOptions {
  Path slice_model;
  std::vector<std::string> classes;
  std::int64_t views = 4;
};

void declare_options(OptionSet& options, ImportOptions& settings);

/// Joins a series network's weights with the slice model whose features it was trained on.
ModelFile import_series(const ImportRequest& request, const ImportOptions& settings);

}  // namespace fovea::series
