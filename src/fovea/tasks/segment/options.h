#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fovea/base/options/options.h"
#include "fovea/workflow/job.h"

namespace fovea::segment {

inline constexpr const char* kTaskName = "segment";

/// Each field is explained by its option's help.
struct Options {
  Path masks;
  std::string mask_suffix;
  std::vector<std::string> image_columns;
  std::string mask_column;
  std::vector<std::string> classes;
  std::optional<std::int64_t> ignore_label;
  bool instances = false;

  std::optional<int> dimensions;
  std::vector<std::int64_t> patch;
  std::vector<double> spacing;
  std::optional<std::int64_t> width;
  std::optional<std::int64_t> widest;
  std::string normalize = "auto";
  std::string mirror = "auto";
  std::string augment = "full";
  std::optional<std::int64_t> steps_per_epoch;

  int views = 1;
  std::optional<double> tolerance;
  bool probabilities = false;
  Path draw;
  std::vector<int> imported_folds;
};

void declare_options(Command command, OptionSet& set, Options& options);

}  // namespace fovea::segment
