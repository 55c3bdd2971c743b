#pragma once

#include <string>
#include <vector>

#include "fovea/tasks/classify/model/model_options.h"
#include "fovea/workflow/task_kind.h"

namespace fovea::classify {

/// What weights cannot tell. Each field is explained by its option's help.
struct ImportOptions {
  ModelOptions model;
  std::vector<std::string> classes;
  bool multi_label = false;
  std::vector<std::string> feature_columns;
};

void declare_options(OptionSet& options, ImportOptions& given);

/// Takes the layouts of torchvision, timm, HTNet's two models and the head-CT slice model.
ModelFile import_classifier(const ImportRequest& request, const ImportOptions& options);

}  // namespace fovea::classify
