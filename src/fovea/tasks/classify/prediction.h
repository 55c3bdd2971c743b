#pragma once

#include <string>

#include "fovea/tasks/classify/labels/catalog.h"
#include "fovea/workflow/requests.h"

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

Json predict_classes(const PredictRequest& request, const PredictOptions& options);

}  // namespace fovea::classify
