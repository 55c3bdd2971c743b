#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/tasks/classify/data/study.h"
#include "fovea/tasks/classify/model/model_spec.h"

namespace fovea::classify {

struct EvalOptions {
  CatalogOptions columns;
  std::string twins = "auto";
  int views = 1;
  ScoreOptions scoring;
};

void declare_options(OptionSet& options, EvalOptions& eval);
void declare_views_option(OptionSet& options, int& views);

Json evaluate_classifiers(const EvalRequest& request, const EvalOptions& options);

/// The training loss of `logits` [N, C] for those records of a study.
double mean_loss(const ModelSpec& spec, const at::Tensor& logits, const Study& study,
                 const std::vector<std::int64_t>& indices);

/// For a fusion model, sets `inputs` to "image and table", or to "image-only" (with a warning) if
/// the record has no features.
void note_table_inputs(Json& result, const ModelSpec& spec, const Record& record);

}  // namespace fovea::classify
