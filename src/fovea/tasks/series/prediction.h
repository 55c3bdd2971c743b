#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "fovea/tasks/series/study.h"

namespace fovea::series {

/// Each field is explained by its option's help.
struct PredictOptions {
  std::optional<std::int64_t> views;
  std::string format = "wide";
};

/// `--views` and `--root`, which `eval` and `predict` share.
void declare_slice_options(OptionSet& options, PredictOptions& predict,
                           classify::CatalogOptions& columns);

Json predict_series(const PredictRequest& request, const PredictOptions& predict,
                    const classify::CatalogOptions& columns);

/// DATA is a feature file or a folder of images, with `--labels`; or a table of labelled images.
Json evaluate_series(const EvalRequest& request, const PredictOptions& predict, LabelOptions labels,
                     const classify::ScoreOptions& scoring);

}  // namespace fovea::series
