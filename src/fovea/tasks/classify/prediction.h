#pragma once

#include <memory>
#include <string>

#include "fovea/tasks/classify/model/classifier.h"
#include "fovea/workflow/task_kind.h"

namespace fovea::classify {

/// Each field is explained by its option's help.
struct PredictOptions {
  CatalogOptions columns;
  int views = 1;
  std::string format = "wide";
  bool features = false;
  Path explain;
  std::string explain_class;
};

void declare_options(OptionSet& options, PredictOptions& predict);
void check_predict_options(const Job& job, const PredictOptions& options, const ModelSpec& spec);

/// For `eval` and `predict`. The model's classes and features hold for every file; `columns` say
/// where to find them. `as_slices` is for a feature file.
std::shared_ptr<Reader> model_reader(CatalogOptions columns, const ModelSpec& spec, bool as_slices);

/// Of a table or a feature file.
std::unique_ptr<PredictionWriter> prediction_writer(const Job& job, const Study& study,
                                                    const ClassifierEnsemble& model,
                                                    const Destination& destination,
                                                    const ScoreRules& rules,
                                                    const PredictOptions& options);

/// Writes the predictions, and the pictures of `--explain`.
Json predict_classes(const Job& job, const Prediction& prediction, const ClassifierEnsemble& model,
                     const PredictOptions& options);

}  // namespace fovea::classify
