#pragma once

#include <optional>
#include <vector>

#include "fovea/base/options/options.h"
#include "fovea/workflow/job.h"

namespace fovea::denoise {

inline constexpr const char* kTaskName = "denoise";

/// Each field is explained by its option's help.
struct Options {
  Path clean;
  Path val_clean;
  std::optional<double> range;

  bool blind = false;
  double spot_share = 0.1;
  int dimensions = 2;
  std::int64_t width = 24;
  std::int64_t levels = 3;
  std::int64_t patch = 64;
  std::int64_t steps_per_epoch = 500;
  std::string augment = "light";

  int views = 1;
};

void declare_options(Command command, OptionSet& set, Options& options);

}  // namespace fovea::denoise
