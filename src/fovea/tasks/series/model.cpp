#include "fovea/tasks/series/model.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/text.h"
#include "fovea/tasks/classify/feature_file.h"
#include "fovea/tasks/classify/model/model_spec.h"
#include "fovea/train/run/weights.h"

namespace fovea::series {
namespace {

constexpr std::int64_t kMaxSeriesViews = 64;

ModelSpec parse_series_spec(const ModelFile& file) {
  const Json& steps = file.info.preprocessing;
  const Json& columns = steps.at("columns");
  const Json& scoring = steps.at("scoring");
  using Names = std::vector<std::string>;
  return {
      .classes = file.info.classes,
      .features = file.info.architecture.at("features").get<std::int64_t>(),
      .views = steps.at("views").get<std::int64_t>(),
      .view_seed = steps.at("view_seed").get<std::int64_t>(),
      .columns = {.image_column = columns.at("image").get<std::string>(),
                  .label_columns = columns.at("labels").get<Names>(),
                  .separator = columns.at("separator").get<std::string>()},
      .scoring = {.positive = scoring.at("positive").get<std::string>(),
                  .threshold = scoring.at("threshold").get<double>(),
                  .class_weights = scoring.at("class_weights").get<Names>()},
      .slice_model = {.info = classify::model_info_from_json(steps.at("slice_model"), file.path),
                      .weights = take_prefix(file.weights, kSlicePrefix),
                      .path = file.path}};
}

ModelSpec read_series_spec(const ModelFile& file) {
  ModelSpec spec;
  try {
    if (const Json& name = file.info.architecture.at("name"); name != kNetworkName) {
      throw InputError("{}: this Fovea has no series network {}", file.path.string(), name.dump());
    }
    spec = parse_series_spec(file);
  } catch (const Json::exception& failure) {
    throw InputError("{}: the model's metadata are damaged: {}", file.path.string(),
                     failure.what());
  }
  if (spec.classes.empty() || spec.views < 1 || spec.views > kMaxSeriesViews ||
      spec.features != slice_feature_count(spec.slice_model)) {
    throw InputError("{}: the model's labels, views or features do not fit its slice model",
                     file.path.string());
  }
  return spec;
}

}  // namespace

ModelInfo to_model_info(const ModelSpec& spec) {
  return {.task = kTaskName,
          .architecture = {{"name", kNetworkName}, {"features", spec.features}},
          .classes = spec.classes,
          .preprocessing = {{"views", spec.views},
                            {"view_seed", spec.view_seed},
                            {"columns",
                             {{"image", spec.columns.image_column},
                              {"labels", spec.columns.label_columns},
                              {"separator", spec.columns.separator}}},
                            {"scoring",
                             {{"positive", spec.scoring.positive},
                              {"threshold", spec.scoring.threshold},
                              {"class_weights", spec.scoring.class_weights}}},
                            {"slice_model", classify::model_info_json(spec.slice_model.info)}}};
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
  if (classify::to_model_spec(slice_model.info, slice_model.path).architecture.table_inputs > 0) {
    throw InputError(
        "{}: the slice model reads table columns; a series needs one that reads "
        "images alone",
        source);
  }
  const std::optional<std::string> head = nn::find_head(slice_model.weights);
  if (head && slice_model.weights.at(*head + ".weight").dim() == 2) {
    return slice_model.weights.at(*head + ".weight").size(1);
  }
  throw InputError("{}: the slice model's last layer is missing", source);
}

classify::CatalogOptions slice_label_columns(const ModelFile& slice_model) {
  return classify::to_model_spec(slice_model.info, slice_model.path).columns;
}

bool same_slice_model(const ModelFile& one, const ModelFile& other) {
  return one.info == other.info &&
         std::ranges::equal(one.weights, other.weights, [](const auto& left, const auto& right) {
           return left.first == right.first && left.second.dtype() == right.second.dtype() &&
                  left.second.equal(right.second);
         });
}

SeriesModel load_series_model(const ModelFile& file, at::Device device) {
  SeriesModel model{.spec = read_series_spec(file)};
  model.network = std::make_shared<Network>(model.spec.features, std::ssize(model.spec.classes));
  load_strict(*model.network, without_slice_tensors(file.weights), file.path.string());
  model.network->to(device);
  model.network->eval();
  return model;
}

std::vector<SeriesModel> load_series_ensemble(const ModelRequest& request) {
  std::vector<SeriesModel> models;
  models.reserve(request.models.size());
  for (const ModelFile& file : request.models) {
    models.push_back(load_series_model(file, request.machine.device));
    if (models.back().spec.classes != models.front().spec.classes) {
      throw InputError("{}: has the labels {}, unlike {}", file.path.string(),
                       join_first(file.info.classes, 12), request.models.front().path.string());
    }
  }
  return models;
}

}  // namespace fovea::series
