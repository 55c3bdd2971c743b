#include "fovea/tasks/classify/prediction.h"

#include <ATen/ATen.h>

#include "fovea/base/error.h"
#include "fovea/base/process_group.h"
#include "fovea/base/text.h"
#include "fovea/tasks/classify/feature_file.h"
#include "fovea/tasks/classify/labels/classes.h"
#include "fovea/tasks/classify/model/classifier.h"
#include "fovea/tasks/classify/model/explain.h"
#include "fovea/tasks/classify/scores/evaluation.h"
#include "fovea/tasks/classify/scores/prediction_table.h"

namespace fovea::classify {
namespace {

void check_predict_options(const PredictRequest& request, const PredictOptions& options,
                           const ModelSpec& spec) {
  if (options.features && (request.models.size() > 1 || !options.explain.empty())) {
    throw InputError("--features takes one model, and goes with neither --with nor --explain");
  }
  const std::size_t features = options.columns.feature_columns.size();
  if (features > 0 && features != spec.table.columns.size()) {
    throw InputError("--feature-column: found {}, but the model reads {}: {}", features,
                     spec.table.columns.size(), join(spec.table.names(), ", "));
  }
  if (!options.explain_class.empty()) {
    class_index(spec.classes, options.explain_class, "--explain-class");
  }
  const Path& folder = options.explain;
  if (std::filesystem::exists(folder) &&
      (!std::filesystem::is_directory(folder) ||
       (!std::filesystem::is_empty(folder) && !request.overwrite))) {
    throw InputError("--explain: {} is not an empty folder; name a new one, or give --overwrite",
                     folder.string());
  }
  if (std::filesystem::is_directory(request.out)) {
    throw InputError("--out: {} is a folder; expected the name of a file", request.out.string());
  }
}

void refuse_writing_over_inputs(const Path& out, const std::vector<Record>& records) {
  if (!std::filesystem::exists(out)) {
    return;
  }
  for (const Record& record : records) {
    if (std::filesystem::equivalent(out, record.file)) {
      throw InputError("--out: {} is one of the images", out.string());
    }
  }
}

}  // namespace

void declare_options(OptionSet& options, PredictOptions& predict) {
  options.heading("Classification");
  declare_views_option(options, predict.views);
  options
      .add("format", predict.format,
           "wide: a row per image; long: a row per image and class, as ID and Label")
      .choices({"wide", "long"});
  options.add("features", predict.features,
              "Write each view's pooled features to an HDF5 file, for `fovea train series`");
  options.add("explain", predict.explain, "Also draw Grad-CAM on each image, into this folder")
      .placeholder("DIR");
  options.add("explain-class", predict.explain_class, "The class that Grad-CAM explains")
      .placeholder("CLASS")
      .default_is("the most probable");

  options.heading("Where an INPUT is a table");
  options.add("image-column", predict.columns.image_column, "The column of image files")
      .placeholder("COLUMN")
      .default_is("as in training, else found by its header");
  options
      .add("feature-column", predict.columns.feature_columns,
           "The model's feature columns in their order, where this table heads them differently")
      .placeholder("COLUMN");
  options.add("root", predict.columns.root, "Where the table's image paths start")
      .default_is("the table's folder");
  options.add("exclude", predict.columns.exclude, "Leave out the rows with this value")
      .placeholder("COLUMN=VALUE");
}

Json predict_classes(const PredictRequest& request, const PredictOptions& options) {
  const std::vector<Classifier> models = load_ensemble(request);
  const ModelSpec& spec = *models.front().spec;
  check_predict_options(request, options, spec);
  const Inputs inputs = find_inputs(request, options.columns, spec.columns);
  refuse_writing_over_inputs(request.out, inputs.records);
  const RunSettings settings{.machine = request.machine,
                             .views = options.views,
                             .seed = request.seed,
                             .batch_size = request.batch_size.value_or(32),
                             .accept_truncated = request.data.accept_truncated};
  Json result = {{"samples", inputs.records.size()}, {"out", request.out.string()}};
  note_table_inputs(result, spec, inputs.records.front());
  if (options.features) {
    write_feature_file(request.out, request.models.front(), inputs, settings);
    return result;
  }

  const bool multi_label = spec.architecture.multi_label;
  PredictionTable table{.classes = spec.classes,
                        .probabilities = mean_probabilities(
                            all_logits(models, inputs.records, settings), multi_label),
                        .multi_label = multi_label};
  for (const Record& record : inputs.records) {
    table.images.push_back(record.name);
  }
  if (is_first_process()) {
    write_predictions(request.out, table, options.format, spec.scoring.threshold);
  }

  if (!options.explain.empty()) {
    const at::Tensor labels = table.probabilities.argmax(1);
    if (!options.explain_class.empty()) {
      labels.fill_(class_index(spec.classes, options.explain_class, "--explain-class"));
    }
    write_explanations(options.explain, models, inputs.records, labels,
                       {request.data.accept_truncated});
    result["explanations"] = options.explain.string();
  }
  return result;
}

}  // namespace fovea::classify
