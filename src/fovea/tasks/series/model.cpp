#include "fovea/tasks/series/model.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/tasks/classify/features/feature_file.h"
#include "fovea/tasks/classify/model/model_spec.h"
#include "fovea/tasks/classify/upgrade.h"

namespace fovea::series {
namespace {

constexpr std::int64_t kMaxSeriesViews = 64;

struct StoredNetwork {
  std::string name;
  std::int64_t features = 0;
};

void visit(StoredNetwork& network, const auto& field) {
  field("name", network.name);
  field("features", network.features);
}

struct StoredColumns {
  classify::CatalogOptions options;
};

void visit(StoredColumns& columns, const auto& field) {
  field("image", columns.options.image_column);
  field("labels", columns.options.label_columns);
  field("separator", columns.options.separator);
}

struct StoredSteps {
  std::int64_t views = 1;
  std::int64_t view_seed = 0;
  StoredColumns columns;
  classify::ScoreOptions scoring;
  classify::NestedModelInfo slice_model;
};

void visit(StoredSteps& steps, const auto& field) {
  field("views", steps.views);
  field("view_seed", steps.view_seed);
  field("columns", steps.columns);
  field("scoring", steps.scoring);
  field("slice_model", steps.slice_model);
}

}  // namespace

ModelInfo to_model_info(const ModelSpec& spec) {
  return {.task = kTaskName,
          .architecture = fields_to_json(StoredNetwork{kNetworkName, spec.features}),
          .classes = spec.classes,
          .preprocessing = fields_to_json(StoredSteps{spec.views,
                                                      spec.view_seed,
                                                      {spec.columns},
                                                      spec.scoring,
                                                      classify::nested_info(spec.slice_model)})};
}

ModelSpec to_model_spec(const ModelFile& file) {
  StoredNetwork network;
  StoredSteps steps;
  read_metadata(file.path, [&] {
    fields_from_json(network, file.info.architecture);
    if (network.name != kNetworkName) {
      throw InputError("this Fovea has no series network '{}'", network.name);
    }
    fields_from_json(steps, file.info.preprocessing);
  });
  ModelSpec spec{.classes = file.info.classes,
                 .features = network.features,
                 .views = steps.views,
                 .view_seed = steps.view_seed,
                 .columns = steps.columns.options,
                 .scoring = steps.scoring,
                 .slice_model = {.info = steps.slice_model.info,
                                 .weights = take_prefix(file.weights, kSlicePrefix),
                                 .path = file.path}};
  if (spec.classes.empty() || spec.views < 1 || spec.views > kMaxSeriesViews ||
      spec.features != slice_feature_count(spec.slice_model)) {
    throw InputError("{}: the model's labels, views or features do not fit its slice model",
                     file.path.string());
  }
  // A later series model holds its slice model's metadata in the later format.
  if (classify::is_format_1(spec.slice_model.info)) {
    classify::keep_format_1_weights(spec.scoring, spec.classes);
  }
  return spec;
}

StateDict slice_tensors(const ModelSpec& spec) {
  StateDict tensors;
  put_prefix(tensors, kSlicePrefix, spec.slice_model.weights);
  return tensors;
}

StateDict without_slice_tensors(StateDict weights) {
  std::erase_if(weights, [](const auto& entry) { return entry.first.starts_with(kSlicePrefix); });
  return weights;
}

std::int64_t slice_feature_count(const ModelFile& slice_model) {
  const std::string source = slice_model.path.string();
  if (!classify::to_model_spec(slice_model.info, slice_model.path).table.columns.empty()) {
    throw InputError(
        "{}: the slice model reads table columns; a series needs one that reads images alone",
        source);
  }
  const std::optional<std::string> head = nn::find_head(slice_model.weights);
  if (head && slice_model.weights.at(*head + ".weight").dim() == 2) {
    return slice_model.weights.at(*head + ".weight").size(1);
  }
  throw InputError("{}: the slice model's last layer is missing", source);
}

bool same_slice_model(const ModelFile& one, const ModelFile& other) {
  return classify::nested_info(one).info == classify::nested_info(other).info &&
         std::ranges::equal(one.weights, other.weights, [](const auto& left, const auto& right) {
           return left.first == right.first && left.second.dtype() == right.second.dtype() &&
                  left.second.equal(right.second);
         });
}

}  // namespace fovea::series
