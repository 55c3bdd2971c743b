#include "fovea/tasks/classify/scores/evaluation.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/log.h"
#include "fovea/base/text.h"
#include "fovea/tasks/classify/data/checks.h"
#include "fovea/tasks/classify/model/classifier.h"
#include "fovea/tasks/classify/task.h"

namespace fovea::classify {
namespace {

/// The model's classes and features hold for every file; the options say where to find them.
CatalogOptions columns_for_model(CatalogOptions columns, const ModelSpec& spec, bool of_its_run) {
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
  columns.features_optional = of_its_run;
  return columns;
}

Study study_to_score(const EvalRequest& request, const EvalOptions& options,
                     const ModelSpec& spec) {
  Study study =
      read_study({.data = request.data,
                  .columns = columns_for_model(options.columns, spec, request.subset.has_value()),
                  .remembered = spec.columns,
                  .twins = options.twins,
                  .only = request.subset,
                  .cache_mb = request.machine.cache_mb});
  std::ranges::copy(
      channel_faults(study, spec.images.reads_hounsfield() ? 1 : spec.images.channels),
      std::back_inserter(study.catalog.findings));
  require_no_errors(study.catalog.findings);
  if (study.size() == 0) {
    throw InputError("{}: there is no sample to score{}", request.data.data.string(),
                     request.subset ? " in the subset " + subset_name(*request.subset) : "");
  }
  if (study.catalog.multi_label != spec.architecture.multi_label) {
    throw InputError("{}: has {} per image, unlike the model", request.data.data.string(),
                     study.catalog.multi_label ? "several labels" : "one label");
  }
  for (const std::string& line : summarize_warnings(study.catalog.findings)) {
    log_warning(line);
  }
  if (!request.subset && request.data.split.empty() && study.record(0).subset) {
    log_warning("the training folder is scored too; give just the test folder to leave it out");
  }
  return study;
}

ScoreOptions scoring_for_model(ScoreOptions scoring, const ModelSpec& spec,
                               const OptionSet& options, const ScoreOptions& declared) {
  scoring.positive = options.given(declared.positive) ? scoring.positive : spec.scoring.positive;
  scoring.threshold =
      options.given(declared.threshold) ? scoring.threshold : spec.scoring.threshold;
  if (scoring.class_weights.empty()) {
    scoring.class_weights = spec.scoring.class_weights;
  }
  return scoring;
}

}  // namespace

void declare_views_option(OptionSet& options, int& views) {
  options.add("views", views, "Average over this many views: the plain image, then augmented ones")
      .range(1, 64);
}

void declare_options(OptionSet& options, EvalOptions& eval) {
  declare_options(options, eval.columns);
  declare_twin_option(options, eval.twins);
  declare_options(options, eval.scoring);
  declare_views_option(options, eval.views);
}

Json evaluate_classifiers(const EvalRequest& request, const EvalOptions& options) {
  const std::vector<Classifier> models = load_ensemble(request);
  const ModelSpec& spec = *models.front().spec;
  const bool multi_label = spec.architecture.multi_label;
  const ScoreRules rules =
      score_rules(scoring_for_model(options.scoring, spec, *request.options, options.scoring),
                  spec.classes, multi_label);
  const Study study = study_to_score(request, options, spec);
  const at::Tensor logits =
      all_logits(models, study.catalog.records,
                 {.machine = request.machine,
                  .views = options.views,
                  .seed = request.seed,
                  .batch_size = request.batch_size.value_or(32),
                  .decoded = [&](std::int64_t index) { return study.images->whole(index); }});

  const at::Tensor probabilities = mean_probabilities(logits, multi_label);
  const at::Tensor joint_logits = models.size() == 1 && options.views == 1 ? logits[0].select(1, 0)
                                  : multi_label ? probabilities.logit(1e-15)
                                                : probabilities.clamp_min(1e-300).log();
  Json result = score_report({probabilities, study.targets}, rules, study.grouping(study.all()),
                             options.scoring.resamples, request.seed,
                             {{"loss", mean_loss(spec, joint_logits, study, study.all())}});
  note_table_inputs(result, spec, study.record(0));
  if (request.data.skip_unreadable) {
    result["skipped"] = std::ranges::count_if(study.catalog.findings, [](const Finding& finding) {
      return finding.kind == FindingKind::missing || finding.kind == FindingKind::unreadable;
    });
  }
  return result;
}

double mean_loss(const ModelSpec& spec, const at::Tensor& logits, const Study& study,
                 const std::vector<std::int64_t>& indices) {
  std::vector<double> weights(indices.size());
  std::ranges::transform(indices, weights.begin(),
                         [&](std::int64_t index) { return study.record(index).weight; });
  const Fields rows = {{"target", study.targets.index_select(0, at::tensor(indices))},
                       {kWeightField, at::tensor(weights, at::kDouble)}};
  return objective_of(spec).sum(logits.to(at::kDouble), rows).item<double>() /
         std::max(1.0, Objective::count(rows));
}

void note_table_inputs(Json& result, const ModelSpec& spec, const Record& record) {
  if (spec.table.columns.empty()) {
    return;
  }
  result["inputs"] = record.features.empty() ? "image-only" : "image and table";
  if (record.features.empty()) {
    log_warning(fmt::format(
        "these results are image-only: the data have no columns {}, so the model got zeros",
        join_first(spec.table.names(), 8)));
  }
}

}  // namespace fovea::classify
