#pragma once

#include <string>
#include <vector>

#include "fovea/base/error.h"
#include "fovea/base/json_fields.h"
#include "fovea/nn/ops/losses.h"
#include "fovea/tasks/classify/data/table_encoder.h"
#include "fovea/tasks/classify/labels/catalog.h"
#include "fovea/tasks/classify/model/network.h"
#include "fovea/tasks/classify/scores/rules.h"
#include "fovea/weights/model_file.h"

namespace fovea::classify {

inline constexpr std::int64_t kMaxInputSide = 4096;

/// All that a model file says beside its weights.
struct ModelSpec {
  Architecture architecture;
  std::vector<std::string> classes;
  Preprocessing images;
  TableEncoder table;
  /// How the training data were read and scored: the defaults of `eval` and `predict`.
  CatalogOptions columns;
  ScoreOptions scoring;
  nn::Focus focus;
  /// Such a fusion model has often seen missing values, and so may go without its columns.
  bool learnt_from_pool = false;

  ScoreRules rules() const { return score_rules(scoring, classes, architecture.multi_label); }
};

ModelInfo to_model_info(const ModelSpec& spec);
/// Metadata of another task, or that make no sense, are an InputError that starts with `source`.
ModelSpec to_model_spec(const ModelInfo& info, const Path& source);

}  // namespace fovea::classify
