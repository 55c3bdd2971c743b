#include "fovea/tasks/series/prediction.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/log.h"
#include "fovea/base/process_group.h"
#include "fovea/base/text.h"
#include "fovea/nn/ops/losses.h"
#include "fovea/tasks/classify/scores/prediction_table.h"
#include "fovea/tasks/series/ensemble.h"
#include "fovea/tasks/series/placement.h"
#include "fovea/tasks/series/training.h"

namespace fovea::series {
namespace {

EnsembleSettings ensemble_settings(const ModelRequest& request, const DataOptions& data,
                                   const PredictOptions& predict) {
  const bool reseeded = request.options != nullptr && request.options->given(request.seed);
  return {.machine = request.machine,
          .batch_size = request.batch_size.value_or(32),
          .accept_truncated = data.accept_truncated,
          .views = predict.views,
          .view_seed = reseeded ? std::optional(request.seed) : std::nullopt};
}

void report_scan_findings(const Scans& scans, const Path& source) {
  require_no_errors(scans.findings);
  for (const std::string& line : summarize_warnings(scans.findings)) {
    log_warning(line);
  }
  if (scans.series.empty()) {
    throw InputError("{}: there is no series to work on", source.string());
  }
}

void require_output_apart(const Path& out, const Scans& scans) {
  if (std::filesystem::is_directory(out)) {
    throw InputError("--out: {} is a folder; expected the name of a file", out.string());
  }
  const auto is_output = [&](const classify::SliceInfo& slice) {
    std::error_code absent;
    return std::filesystem::equivalent(out, slice.path, absent);
  };
  if (std::filesystem::exists(out) && std::ranges::any_of(scans.slices, is_output)) {
    throw InputError("--out: {} is one of the images", out.string());
  }
}

Study read_scored_study(const EvalRequest& request, LabelOptions labels, const ModelSpec& spec) {
  const Path& data = request.data.data;
  if (!std::filesystem::exists(data)) {
    throw InputError("{}: no such file or folder", data.string());
  }
  if (labels.table.empty() && std::filesystem::is_regular_file(data) && !is_hdf5_file(data)) {
    labels.table = data;
  }
  if (!labels.columns.classes.empty() && labels.columns.classes != spec.classes) {
    throw InputError("--classes: the model's labels are {}", join_first(spec.classes, 20));
  }
  labels.columns.classes = spec.classes;
  PredictRequest inputs;
  inputs.inputs = data_files(request.data);
  inputs.data = request.data;
  Study study = label_scans(read_scans(inputs, labels.columns), labels, spec.columns,
                            request.data.skip_unreadable);
  report_scan_findings(study.scans, data);
  return study;
}

classify::ScoreRules rules_for_model(const classify::ScoreOptions& given, const OptionSet& options,
                                     const ModelSpec& spec) {
  classify::ScoreOptions scoring = given;
  scoring.positive = options.given(given.positive) ? given.positive : spec.scoring.positive;
  scoring.threshold = options.given(given.threshold) ? given.threshold : spec.scoring.threshold;
  if (scoring.class_weights.empty()) {
    scoring.class_weights = spec.scoring.class_weights;
  }
  return classify::score_rules(scoring, spec.classes, true);
}

}  // namespace

void declare_slice_options(OptionSet& options, PredictOptions& predict,
                           classify::CatalogOptions& columns) {
  options.heading("Slices");
  options.add("views", predict.views, "How many views of each slice the series model reads")
      .range(1, 64)
      .default_is("as many as its training features had");
  options.add("root", columns.root, "Where a table's image paths start")
      .default_is("the table's folder");
}

Json predict_series(const PredictRequest& request, const PredictOptions& predict,
                    const classify::CatalogOptions& columns) {
  const std::vector<SeriesModel> models = load_series_ensemble(request);
  const ModelSpec& spec = models.front().spec;
  Scans scans = read_scans(request, columns);
  group_series(scans, request.data.skip_unreadable);
  report_scan_findings(scans, request.inputs.front());
  require_output_apart(request.out, scans);

  std::vector<std::int64_t> slices;
  for (const Series& members : scans.series) {
    slices.insert(slices.end(), members.begin(), members.end());
  }
  std::ranges::sort(slices);
  const at::Tensor probabilities = series_probabilities(
      models, scans, scans.series, ensemble_settings(request, request.data, predict));
  classify::PredictionTable table{
      .images = std::vector<std::string>(slices.size()),
      .classes = spec.classes,
      .probabilities = probabilities.index_select(0, at::tensor(slices)),
      .multi_label = true};
  std::ranges::transform(slices, table.images.begin(),
                         [&](std::int64_t slice) { return scans.slices[slice].image; });
  if (is_first_process()) {
    classify::write_predictions(request.out, table, predict.format, spec.scoring.threshold);
  }
  return {
      {"samples", slices.size()}, {"series", scans.series.size()}, {"out", request.out.string()}};
}

Json evaluate_series(const EvalRequest& request, const PredictOptions& predict, LabelOptions labels,
                     const classify::ScoreOptions& scoring) {
  const std::vector<SeriesModel> models = load_series_ensemble(request);
  const ModelSpec& spec = models.front().spec;
  const classify::ScoreRules rules = rules_for_model(scoring, *request.options, spec);
  const Study study = read_scored_study(request, std::move(labels), spec);
  std::vector<Series> series = study.scans.series;
  if (request.subset) {
    series = read_placement(study, request.data.split).chosen(study, *request.subset);
    if (series.empty()) {
      throw InputError("{}: the subset {} is empty", request.data.split.string(),
                       subset_name(*request.subset));
    }
  }

  const std::vector<std::int64_t> slices = study.labelled_slices(series);
  const at::Tensor rows = at::tensor(slices);
  const classify::Scored scored{
      series_probabilities(models, study.scans, series,
                           ensemble_settings(request, request.data, predict))
          .index_select(0, rows),
      study.targets.index_select(0, rows)};
  const at::Tensor losses =
      nn::multi_label_loss(scored.probabilities.logit(1e-15), scored.targets.to(at::kDouble),
                           at::tensor(rules.weights, at::kDouble));
  Json result = classify::score_report(
      scored, rules, study.grouping(slices), scoring.resamples, request.seed,
      {{"loss", losses.sum().item<double>() / nn::known_targets(scored.targets)}});
  result["series"] = series.size();
  result["findings"] = to_json(study.scans.findings);
  return result;
}

}  // namespace fovea::series
