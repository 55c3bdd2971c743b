#include "fovea/tasks/series/import.h"

#include "fovea/base/error.h"
#include "fovea/tasks/classify/labels/classes.h"
#include "fovea/tasks/series/model.h"
#include "fovea/tasks/series/network.h"
#include "fovea/train/run/weights.h"

namespace fovea::series {

void declare_options(OptionSet& options, ImportOptions& settings) {
  options.heading("Series");
  options
      .add("slice-model", settings.slice_model,
           "The classifier whose features the weights were trained on")
      .placeholder("MODEL");
  options.add("classes", settings.classes, "The labels in their order, with commas between")
      .comma_separated()
      .default_is("the slice model's");
  options.add("views", settings.views, "How many views of each slice prediction reads")
      .range(1, 64);
}

ModelFile import_series(const ImportRequest& request, const ImportOptions& settings) {
  if (!request.model.empty() && request.model != kNetworkName) {
    throw InputError("--model: found '{}'; the series network is {}", request.model, kNetworkName);
  }
  if (settings.slice_model.empty()) {
    throw InputError(
        "--slice-model is missing: a series model holds the classifier that makes its features; "
        "`fovea import classify` makes one from PyTorch weights");
  }
  ModelSpec spec{.views = settings.views, .slice_model = read_model(settings.slice_model)};
  spec.features = slice_feature_count(spec.slice_model);
  spec.classes = settings.classes.empty() ? spec.slice_model.info.classes
                                          : classify::given_classes(settings.classes);
  Network network(spec.features, std::ssize(spec.classes));
  load_strict(network, without_slice_tensors(request.weights), request.source.string());
  ModelFile model{.info = to_model_info(spec), .weights = slice_tensors(spec)};
  model.info.provenance = spec.slice_model.info.provenance;
  model.weights.merge(state_of(network));
  return model;
}

}  // namespace fovea::series
