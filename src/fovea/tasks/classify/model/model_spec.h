#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fovea/base/error.h"
#include "fovea/base/json/json_fields.h"
#include "fovea/nn/ops/losses.h"
#include "fovea/tasks/classify/data/table_encoder.h"
#include "fovea/tasks/classify/labels/catalog.h"
#include "fovea/tasks/classify/linear/linear_model.h"
#include "fovea/tasks/classify/model/network.h"
#include "fovea/tasks/classify/model/operating_point.h"
#include "fovea/tasks/classify/scores/rules.h"
#include "fovea/weights/model_file.h"

namespace fovea::classify {

inline constexpr std::int64_t kMaxInputSide = 4096;

/// What the table's columns tell without the image.
struct TableModel {
  LinearModel linear;
  /// Its logits without them too.
  std::vector<double> prior;
};

/// The network learns a number as a z-score.
struct NumberScale {
  double mean = 0;
  double standard_deviation = 1;
};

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

  /// Set where the label is a number. `classes` then has its name.
  std::optional<NumberScale> number;
  /// Added to the image's logits; beside HTNet's table branch it is only there for comparison.
  std::optional<TableModel> table_model;
  /// Whether training meant to give it an operating point, which only the run's own model has.
  bool needs_operating_point = false;
  OperatingPoint point;

  Link link() const {
    return number ? Link::identity : architecture.multi_label ? Link::sigmoid : Link::softmax;
  }
  bool sums_logits() const { return table_model && architecture.table_inputs == 0; }
  /// As target_of() gives it, or a number's float32 z-score.
  at::Tensor target(const Case& listed) const;
  ScoreRules rules() const { return score_rules(scoring, classes, architecture.multi_label); }
};

ModelInfo to_model_info(const ModelSpec& spec);
/// Metadata of another task, or that make no sense, are an InputError that starts with `source`.
ModelSpec to_model_spec(const ModelInfo& info, const Path& source);

}  // namespace fovea::classify
