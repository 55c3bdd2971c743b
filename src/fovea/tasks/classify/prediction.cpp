#include "fovea/tasks/classify/prediction.h"

#include <ATen/ATen.h>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/tasks/classify/data/reader.h"
#include "fovea/tasks/classify/features/feature_writer.h"
#include "fovea/tasks/classify/features/slices.h"
#include "fovea/tasks/classify/labels/classes.h"
#include "fovea/tasks/classify/model/explain.h"
#include "fovea/tasks/classify/scores/class_scorer.h"
#include "fovea/tasks/classify/scores/prediction_writer.h"
#include "fovea/workflow/predict/outputs.h"

namespace fovea::classify {

void declare_options(OptionSet& options, PredictOptions& predict) {
  options.heading("Classification");
  declare_views_option(options, predict.views);
  declare_format_option(options, predict.format);
  options.add("features", predict.features,
              "Write each view's pooled features to an HDF5 file, for `fovea train series`");
  options.add("explain", predict.explain, "Also draw Grad-CAM on each image, into this folder")
      .placeholder("DIR")
      .common();
  options.add("explain-class", predict.explain_class, "The class that Grad-CAM explains")
      .placeholder("CLASS")
      .default_is("the predicted class, or the most probable label");

  options.heading("Where an INPUT is a table");
  options.add("image-column", predict.columns.image_column, "The column of image files")
      .placeholder("COLUMN")
      .default_is("as in training, else found by its header");
  options
      .add("feature-column", predict.columns.feature_columns,
           "The model's feature columns in their order, where this table heads them differently")
      .placeholder("COLUMN");
  declare_root_option(options, predict.columns);
}

void check_predict_options(const Job& job, const PredictOptions& options, const ModelSpec& spec) {
  if (options.features && job.models.size() > 1) {
    const Path& first = job.models.front().path;
    const bool is_fold = first.parent_path().filename().string().starts_with("fold-");
    throw InputError(
        "--features takes one model, as the features of several cannot be averaged; name "
        "{}, such as {}, and train a series model on each one's file",
        is_fold ? "one fold" : "one", (is_fold ? first.parent_path() : first).string());
  }
  if (options.features && !options.explain.empty()) {
    throw InputError("--features does not go with --explain; run predict once for each");
  }
  if (spec.number && options.format == "long") {
    throw InputError("--format long lists probabilities, but this model gives a number");
  }
  if (!options.explain_class.empty()) {
    class_index(spec.classes, options.explain_class, "--explain-class");
  }
}

std::shared_ptr<Reader> model_reader(CatalogOptions columns, const ModelSpec& spec,
                                     bool as_slices) {
  if (!columns.classes.empty() && columns.classes != spec.classes) {
    throw InputError("--classes: the model's classes are {}", join_first(spec.classes, 20));
  }
  if (!columns.feature_columns.empty() &&
      columns.feature_columns.size() != spec.table.columns.size()) {
    throw InputError("--feature-column: found {}, but the model reads {}: {}",
                     columns.feature_columns.size(), spec.table.columns.size(),
                     join(spec.table.names(), ", "));
  }
  columns.classes = spec.classes;
  columns.label_kind = spec.number ? "number" : "class";
  ReaderSettings settings{.columns = std::move(columns),
                          .remembered = spec.columns,
                          .multi_label = spec.architecture.multi_label};
  if (as_slices) {
    return std::make_shared<SliceImageReader>(std::move(settings));
  }
  return std::make_shared<LabelledImageReader>(std::move(settings));
}

std::unique_ptr<PredictionWriter> prediction_writer(const Job& job, const Study& study,
                                                    const ClassifierEnsemble& model,
                                                    const Destination& destination,
                                                    const ScoreRules& rules,
                                                    const PredictOptions& options) {
  if (options.features) {
    return feature_writer(destination.path, study, job.models.front(), job.seed);
  }
  return model.spec().number ? number_writer(study, destination)
                             : table_writer(study, destination, rules, options.format);
}

Json predict_classes(const Job& job, const Prediction& prediction, const ClassifierEnsemble& model,
                     const PredictOptions& options) {
  const Study& study = prediction.study;
  std::unique_ptr<PredictionWriter> writer;
  std::unique_ptr<OutputFolder> pictures;
  if (prediction.writes && !options.explain.empty()) {
    const bool overwrite = prediction.destination.overwrite;
    pictures = open_output_folder(options.explain, study,
                                  {.overwrite = overwrite, .unlisted_names = "*-gradcam-*.png"});
    if (!overwrite && !is_free_folder(options.explain)) {
      throw InputError("--explain: {} is not an empty folder; name a new one, or give --overwrite",
                       options.explain.string());
    }
  }
  const ScoreRules rules = model.spec().rules();
  if (prediction.writes) {
    writer = prediction_writer(job, study, model, prediction.destination, rules, options);
  }
  std::vector<std::int64_t> explained(study.size());
  model.predict(study, study.all(), Purpose::prediction,
                [&](std::int64_t index, const Fields& predicted) {
                  if (predicted.has(kProbabilities)) {
                    explained[index] = leading_classes(predicted[kProbabilities].unsqueeze(0),
                                                       rules, chosen_thresholds(predicted, rules))
                                           .item<std::int64_t>();
                  }
                  if (writer) {
                    writer->add(index, predicted);
                  }
                });
  if (!options.explain.empty()) {
    if (!options.explain_class.empty()) {
      std::ranges::fill(explained,
                        class_index(rules.classes, options.explain_class, "--explain-class"));
    }
    write_explanations(pictures ? pictures->staging() : Path(), model.members(), study, explained);
  }
  if (pictures) {
    pictures->commit();
  }
  Json result = writer ? writer->commit() : Json::object();
  note_table_inputs(result, model.spec(), study[0]);
  if (!options.explain.empty()) {
    result["explanations"] = options.explain.string();
  }
  return result;
}

}  // namespace fovea::classify
