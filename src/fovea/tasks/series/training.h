#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "fovea/tasks/series/model.h"
#include "fovea/tasks/series/study.h"
#include "fovea/workflow/training_session.h"

namespace fovea::series {

/// Each field is explained by its option's help.
struct TrainingOptions {
  std::string model = kNetworkName;
  std::string augment = "light";
  std::optional<std::int64_t> views;
};

void declare_options(OptionSet& options, TrainingOptions& training);

Json train_series(TrainingSession& session, TrainingOptions& training, const LabelOptions& labels,
                  const classify::ScoreOptions& scoring);

Audit check_series(const CheckRequest& request, const LabelOptions& labels);

/// DATA, and `--val` if given.
std::vector<Path> data_files(const DataOptions& data);

}  // namespace fovea::series
