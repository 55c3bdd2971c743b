#include "fovea/tasks/classify/model/model_spec.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/tasks/classify/labels/classes.h"
#include "fovea/tasks/classify/upgrade.h"

namespace fovea::classify {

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
  field("std", column.standard_deviation);
  field("values", column.values);
  field("marks_missing", column.marks_missing, kMayBeAbsent);
  field("marks_rare", column.marks_rare, kMayBeAbsent);
  field("separator", column.separator, kMayBeAbsent);
}

void visit(TableModel& model, const auto& field) {
  visit(model.linear, field);
  field("prior", model.prior);
}

void visit(NumberScale& scale, const auto& field) {
  field("mean", scale.mean);
  field("std", scale.standard_deviation);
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
  field("std", spec.images.standard_deviation);
  field("features", spec.table.columns);
  field("image_column", spec.columns.image_column);
  field("label_columns", spec.columns.label_columns);
  field("separator", spec.columns.separator);

  field("weight_column", spec.columns.weight_column);

  visit(spec.scoring, field);
  field("focal_gamma", spec.focus.gamma);
  field("focal_alpha", spec.focus.alpha);
  field("frames", spec.images.frames, kMayBeAbsent);

  field("pool", spec.learnt_from_pool, kMayBeAbsent);
  field("number", spec.number, kMayBeAbsent);
  field("table_model", spec.table_model, kMayBeAbsent);
  field("needs_operating_point", spec.needs_operating_point, kMayBeAbsent);
}

namespace {

bool fitted_parts_agree(const ModelSpec& spec) {
  const std::size_t outputs = spec.classes.size();
  const auto fits = [&](const std::vector<double>& values) {
    return values.empty() || values.size() == outputs;
  };
  const std::optional<TableModel>& table = spec.table_model;
  return (!spec.number || (outputs == 1 && !spec.architecture.multi_label)) &&
         fits(spec.point.thresholds) &&
         fits(spec.point.calibration.value_or(Calibration()).intercepts) &&
         fits(spec.point.image_alone.value_or(Calibration()).intercepts) &&
         std::ranges::all_of(
             spec.table.columns,
             [](const FeatureColumn& one) { return one.numeric || !one.marks_missing; }) &&
         (!table || (table->prior.size() == outputs && table->linear.biases.size() == outputs &&
                     table->linear.weights.size() == outputs * spec.table.inputs()));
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
      (images.frames == "all" || images.frames == "first") &&
      (network.head == "average" || network.head == "max");
  return known && !spec.classes.empty() && images.size >= 1 && images.size <= kMaxInputSide &&
         images.channels >= 1 && images.channels <= 1024 && network.head_run >= 1 &&
         fits_channels(images.mean) && fits_channels(images.standard_deviation) &&
         (images.value_range.empty() || images.value_range.size() == 2) &&
         learned != network.learned_windows.empty() &&
         images.windows.empty() == (images.window != "fixed") &&
         network.backbone_options.input_channels ==
             (learned ? std::ssize(network.learned_windows) : images.channels) &&
         (network.table_inputs == spec.table.inputs() || spec.sums_logits()) &&
         fitted_parts_agree(spec);
}

}  // namespace

at::Tensor ModelSpec::target(const Case& listed) const {
  return number ? at::scalar_tensor((record_of(listed).number - number->mean) /
                                    number->standard_deviation)
                : target_of(listed, architecture.classes, architecture.multi_label);
}

ModelInfo to_model_info(const ModelSpec& spec) {
  return {.task = "classify",
          .architecture = fields_to_json(spec.architecture),
          .classes = spec.classes,
          .preprocessing = fields_to_json(spec)};
}

ModelSpec to_model_spec(const ModelInfo& info, const Path& source) {
  if (info.task != "classify") {
    throw InputError("{}: is a {} model; expected a classify model", source.string(), info.task);
  }
  ModelSpec spec{.classes = info.classes};
  read_metadata(source, [&] {
    fields_from_json(spec.architecture, info.architecture);
    fields_from_json(spec, info.preprocessing);
    if (!info.operating_point.is_null()) {
      fields_from_json(spec.point, info.operating_point);
    }
  });
  if (is_format_1(info)) {
    upgrade_format_1_spec(spec, source);
  }
  spec.architecture.classes = std::ssize(spec.classes);
  spec.columns.feature_columns = spec.table.names();
  if (!is_consistent(spec)) {
    throw InputError("{}: the model's metadata contradict each other", source.string());
  }
  return spec;
}

}  // namespace fovea::classify
