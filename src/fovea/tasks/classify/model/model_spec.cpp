#include "fovea/tasks/classify/model/model_spec.h"

#include <algorithm>

#include "fovea/base/error.h"

namespace fovea::classify {
namespace {

// Each struct's keys are listed once, in a visit() that serves for writing and for reading.

void visit(Window& window, const auto& field) {
  field("center", window.center);
  field("width", window.width);
}

void visit(Architecture& architecture, const auto& field) {
  field("name", architecture.backbone);
  field("trunk_channels", architecture.backbone_options.input_channels);
  field("small_stem", architecture.backbone_options.small_stem);
  field("multi_label", architecture.multi_label);
  field("head", architecture.head);
  field("head_run", architecture.head_run);
  field("dropout", architecture.dropout);
  field("learned_windows", architecture.learned_windows);
  field("table_inputs", architecture.table_inputs);
}

void visit(FeatureColumn& column, const auto& field) {
  field("name", column.name);
  field("numeric", column.numeric);
  field("mean", column.mean);
  field("std", column.deviation);
  field("values", column.values);
}

void visit(ModelSpec& spec, const auto& field) {
  field("image_size", spec.images.size);
  field("channels", spec.images.channels);
  field("fit", spec.images.fit);
  field("augment", spec.images.augment);
  field("mirror", spec.images.mirror);
  field("window", spec.images.window);
  field("windows", spec.images.windows);
  field("value_range", spec.images.value_range);
  field("per_image", spec.images.per_image);
  field("mean", spec.images.mean);
  field("std", spec.images.deviation);
  field("features", spec.table.columns);
  field("image_column", spec.columns.image_column);
  field("label_columns", spec.columns.label_columns);
  field("separator", spec.columns.separator);
  field("group_column", spec.columns.group_column);
  field("weight_column", spec.columns.weight_column);
  field("exclude", spec.columns.exclude);
  field("positive", spec.scoring.positive);
  field("threshold", spec.scoring.threshold);
  field("class_weights", spec.scoring.class_weights);
  field("focal_gamma", spec.focus.gamma);
  field("focal_alpha", spec.focus.alpha);
}

template <typename Field>
constexpr bool kIsStructList =
    std::is_same_v<Field, std::vector<Window>> || std::is_same_v<Field, std::vector<FeatureColumn>>;

template <typename Struct>
Json stored(Struct value) {
  Json object = Json::object();
  visit(value, [&]<typename Field>(const char* key, const Field& field) {
    if constexpr (kIsStructList<Field>) {
      object[key] = Json::array();
      for (const auto& element : field) {
        object[key].push_back(stored(element));
      }
    } else {
      object[key] = field;
    }
  });
  return object;
}

template <typename Struct>
void restore(Struct& value, const Json& object) {
  visit(value, [&]<typename Field>(const char* key, Field& field) {
    if constexpr (kIsStructList<Field>) {
      for (const Json& element : object.at(key)) {
        restore(field.emplace_back(), element);
      }
    } else {
      object.at(key).get_to(field);
    }
  });
}

bool is_consistent(const ModelSpec& spec) {
  const Preprocessing& images = spec.images;
  const Architecture& network = spec.architecture;
  const auto fits_channels = [&](const std::vector<double>& values) {
    return values.size() == 1 || std::ssize(values) == images.channels;
  };
  const bool learned = images.window == "learned";
  const bool known =
      (images.fit == "stretch" || images.fit == "crop" || images.fit == "pad") &&
      (images.reads_hounsfield() || images.window == "header" || images.window == "none") &&
      (network.head == "average" || network.head == "max");
  return known && !spec.classes.empty() && images.size >= 1 && images.size <= kMaxInputSide &&
         images.channels >= 1 && images.channels <= 1024 && network.head_run >= 1 &&
         fits_channels(images.mean) && fits_channels(images.deviation) &&
         (images.value_range.empty() || images.value_range.size() == 2) &&
         learned != network.learned_windows.empty() &&
         images.windows.empty() == (images.window != "fixed") &&
         network.backbone_options.input_channels ==
             (learned ? std::ssize(network.learned_windows) : images.channels) &&
         network.table_inputs == spec.table.inputs();
}

}  // namespace

ModelInfo to_model_info(const ModelSpec& spec) {
  return {.task = "classify",
          .architecture = stored(spec.architecture),
          .classes = spec.classes,
          .preprocessing = stored(spec)};
}

ModelSpec to_model_spec(const ModelInfo& info, const Path& source) {
  if (info.task != "classify") {
    throw InputError("{}: is a {} model; expected a classify model", source.string(), info.task);
  }
  ModelSpec spec{.classes = info.classes};
  try {
    restore(spec.architecture, info.architecture);
    restore(spec, info.preprocessing);
  } catch (const Json::exception& fault) {
    throw InputError("{}: the model's metadata are damaged ({})", source.string(), fault.what());
  }
  spec.architecture.classes = std::ssize(spec.classes);
  spec.columns.feature_columns = spec.table.names();
  if (!is_consistent(spec)) {
    throw InputError("{}: the model's metadata contradict each other", source.string());
  }
  return spec;
}

}  // namespace fovea::classify
