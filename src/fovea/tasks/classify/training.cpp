#include "fovea/tasks/classify/training.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/files/checksum.h"
#include "fovea/base/log.h"
#include "fovea/data/study/audit/labels.h"
#include "fovea/tasks/classify/data/checks.h"
#include "fovea/tasks/classify/defaults.h"
#include "fovea/tasks/classify/labels/classes.h"
#include "fovea/tasks/classify/model/classifier.h"

namespace fovea::classify {
namespace {

/// The images with their labels, and the unpaired pool if there is one.
class TrainingReader : public LabelledImageReader {
 public:
  TrainingReader(ReaderSettings settings, PoolOptions pool)
      : LabelledImageReader(std::move(settings)), pool_options_(std::move(pool)) {}

  void read_labels(Study& study) override {
    LabelledImageReader::read_labels(study);
    if (!pool_options_.table.empty()) {
      pool_ = read_pool(pool_options_, scheme(), study.classes);
      append(study.findings, pool_->findings);
      study.other_sources["the pool"] = file_checksum(pool_options_.table);
    }
  }

  const std::optional<Pool>& pool() const { return pool_; }

 private:
  PoolOptions pool_options_;
  std::optional<Pool> pool_;
};

ModelSpec unmeasured_spec(const Fit& fit, const TrainingOptions& options,
                          const StartingPoint& start, Findings& findings) {
  const Study& study = fit.study;
  const std::optional<Pool>& pool = study.reader<TrainingReader>().pool();
  const Cases& rows = pool ? pool->rows : study.cases;
  const Indices learnt = pool ? pool->all() : fit.training;
  const std::vector<std::string>& names = options.columns.feature_columns;
  TableEncoder table;
  if (start.earlier && start.earlier->table.names() == names) {
    table = start.earlier->table;
    if (start.may_hold_rare_text && options.encoder.text_groups > 1) {
      forget_rare_text(table, rows, learnt, options.encoder);
    }
  } else {
    table = fit_table_encoder(names, rows, learnt, options.encoder, findings);
  }
  ModelSpec spec =
      make_spec(options.model, study.classes, scheme_of(study).multi_label, std::move(table));
  spec.columns = scheme_of(study).columns;
  spec.scoring = options.scoring;
  spec.focus = options.focus;
  spec.learnt_from_pool = pool.has_value();
  return spec;
}

void log_features(const ModelSpec& spec) {
  for (const FeatureColumn& column : spec.table.columns) {
    log_info(fmt::format(
        "feature '{}': {}", column.name,
        column.numeric ? "numbers" : fmt::format("text with {} values", column.values.size())));
  }
}

}  // namespace

void declare_options(OptionSet& options, TrainingOptions& training) {
  declare_options(options, training.columns);
  declare_options(options, training.pool);
  declare_options(options, training.model);

  options.heading("Loss and sampling");
  options.add("raw-features", training.encoder.raw_features,
              "Feed numeric feature columns as they are, and not as z-scores");
  options
      .add("text-groups", training.encoder.text_groups,
           "How many groups must share a feature column's text for the model file to hold it")
      .range(1, 1e9);
  options.add("focal-gamma", training.focus.gamma, "Above 0, use the focal loss; 2 is usual")
      .range(0, 10);
  options.add("focal-alpha", training.focus.alpha, "The focal loss's factor").range(1e-6, 1e3);
  options.add("mixup", training.mixup, "Above 0, mix pairs of samples by Beta(X, X); 0.4 is usual")
      .range(0, 10);
  options
      .add("ratio", training.ratios,
           "How often an epoch holds each sample of a class; 'none' means no positive label")
      .placeholder("CLASS=RATIO");
  options.add("one-per-group", training.one_per_group,
              "Draw one random image of each patient per epoch and ratio");
  declare_options(options, training.scoring);
}

std::shared_ptr<Reader> training_reader(const Job& job, TrainingOptions& options,
                                        const StartingPoint& start) {
  ReaderSettings settings;
  if (start.earlier) {
    choose_like(options.model, *start.earlier);
    settings.remembered.classes = start.earlier->classes;
    if (!job.init.partial && options.columns.classes.empty()) {
      options.columns.classes = start.earlier->classes;
    }
  }
  options.columns.features_optional = !options.pool.table.empty();
  if (options.columns.features_optional && options.columns.feature_columns.empty()) {
    throw InputError(
        "--pool: name each column of {} that the model is to read with --feature-column; "
        "recipes/thyroid-fusion.toml has HTNet's",
        options.pool.table.string());
  }
  settings.columns = options.columns;
  settings.input_side = options.model.image_size.value_or(0);
  return std::make_shared<TrainingReader>(std::move(settings), options.pool);
}

void plan_training(const Job& job, const Fit& fit, const Plan& plan, TrainingOptions& options,
                   const StartingPoint& start) {
  const Study& study = fit.study;
  const LabelScheme& scheme = scheme_of(study);
  if (study.classes.size() < (scheme.multi_label ? 1U : 2U)) {
    throw InputError(
        "{}: found {}; expected at least two classes, as a folder each or in the column "
        "that --label-column names",
        job.data.data.string(),
        study.classes.empty() ? "no label" : "only the class '" + study.classes.front() + "'");
  }
  // For config.toml. A table of --val may head its columns differently, so they stay open there.
  if (job.data.val.empty()) {
    options.columns = scheme.columns;
  }
  name_positive_class(options.scoring, study.classes, scheme.multi_label);
  plan.options.suggest(options.model.no_mirror, names_left_and_right(study.classes));
  choose_model(options.model, study, job.machine, start);
  suggest_settings(plan, options.model, std::ssize(fit.training), start.trained);

  const ModelSpec spec = unmeasured_spec(fit, options, start, plan.findings);
  append(plan.findings, input_findings(spec, study, study.all()));
  append(plan.findings, feature_leaks(study));
  append(plan.findings, joined_labels(study));
  log_features(spec);
}

FitPlan plan_fit(const Fit& fit, const TrainingOptions& options, const StartingPoint& start) {
  const Study& study = fit.study;
  Findings reported_already;
  FitPlan plan{.spec = unmeasured_spec(fit, options, start, reported_already),
               .training = fit.training,
               .validation = fit.validation,
               .mixup = options.mixup};
  measure_images(plan.spec.images, options.model, study, fit.training);
  if (const std::optional<Pool>& pool = study.reader<TrainingReader>().pool()) {
    plan.pool.emplace(*pool, std::ssize(study.classes), plan.spec.table, options.pool);
  }
  if (!options.ratios.empty() || options.one_per_group) {
    std::vector<std::int64_t> groups;
    if (options.one_per_group) {
      std::ranges::transform(fit.training, std::back_inserter(groups),
                             [&](std::int64_t index) { return study[index].group; });
    }
    plan.sampler.emplace(options.ratios, study.classes,
                         targets_of(study, fit.training, plan.spec.architecture.multi_label),
                         groups);
  }
  return plan;
}

}  // namespace fovea::classify
