#include "fovea/tasks/classify/training.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/files/checksum.h"
#include "fovea/base/log/log.h"
#include "fovea/data/study/audit/labels.h"
#include "fovea/data/study/counts.h"
#include "fovea/tasks/classify/data/checks.h"
#include "fovea/tasks/classify/defaults.h"
#include "fovea/tasks/classify/fitting/method.h"
#include "fovea/tasks/classify/fitting/settling.h"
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

NumberScale number_scale(const Fit& fit) {
  std::vector<double> numbers(fit.training.size());
  std::ranges::transform(fit.training, numbers.begin(),
                         [&](std::int64_t index) { return record_of(fit.study[index]).number; });
  if (std::ranges::min(numbers) == std::ranges::max(numbers)) {
    throw InputError("'{}' is {} in every training case, so there is nothing to learn",
                     fit.study.classes.front(), numbers.front());
  }
  const at::Tensor values = at::tensor(numbers, at::kDouble);
  return {values.mean().item<double>(), values.std(/*unbiased=*/false).item<double>()};
}

LinearFit fit_table_model(ModelSpec& spec, const Cases& rows, const Indices& learnt,
                          const std::vector<int>& folds) {
  const Labelled labelled = labelled_cases(rows, learnt, spec, true);
  LinearFit fit = fit_linear(encoded_cases(rows, learnt, spec.table), labelled, folds);
  spec.table_model = {fit.model, values_of(labelled.prior())};
  return fit;
}

/// Divides the training cases where something is chosen on them, and fits the table's own model.
void plan_inner_work(FitPlan& plan, const Job& job, const Fit& fit,
                     const TrainingOptions& options) {
  const Study& study = fit.study;
  const std::optional<Pool>& pool = study.reader<TrainingReader>().pool();
  const bool has_own_table = !plan.spec.table.columns.empty() && !pool;
  if (plan.spec.needs_operating_point || (has_own_table && group_count(study, fit.training) > 1)) {
    plan.inner = inner_split(fit, job.seed, options.method != "train");
  }
  if (plan.spec.needs_operating_point) {
    plan.training = plan.inner.learning;
    plan.validation =
        fit.validation.empty() && !fit.part.empty() ? plan.inner.held_out : fit.validation;
    require_cases_for_threshold(job, study, plan, options);
  }
  if (pool) {
    std::vector<int> folds(pool->rows.size());
    std::ranges::transform(pool->all(), folds.begin(),
                           [](std::int64_t row) { return static_cast<int>(row % 5); });
    fit_table_model(plan.spec, pool->rows, pool->all(), folds);
  } else if (has_own_table && !plan.inner.cases.empty()) {
    plan.held_out_table_logits =
        fit_table_model(plan.spec, study.cases, plan.inner.cases, plan.inner.folds).held_out_logits;
  }
}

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
  if (options.fusion == "sum") {
    spec.architecture.table_inputs = 0;
  }
  spec.needs_operating_point = options.method != "train" || options.asks_for_calibration() ||
                               (options.fusion == "sum" && !names.empty());
  if (scheme_of(study).has_numbers()) {
    const bool continues =
        start.earlier && start.earlier->number && start.earlier->classes == spec.classes;
    spec.number = continues ? start.earlier->number : number_scale(fit);
  }
  return spec;
}

void log_features(const ModelSpec& spec) {
  if (spec.number) {
    log_info(fmt::format("'{}' is learnt as a number; --label-kind class makes each value a class",
                         spec.classes.front()));
  }
  for (const FeatureColumn& column : spec.table.columns) {
    log_info(fmt::format(
        "feature '{}': {}", column.name,
        column.numeric ? "numbers" : fmt::format("text with {} values", column.values.size())));
  }
}

}  // namespace

void declare_options(OptionSet& options, TrainingOptions& training) {
  declare_options(options, training.columns);
  declare_label_kind_option(options, training.columns);
  declare_options(options, training.pool);
  declare_options(options, training.model);

  options.heading("Method");
  options
      .add("method", training.method,
           "train: all weights; probe: a regularised last layer on frozen features; fine-tune: "
           "that, "
           "and then all weights gently, kept if inner validation gains")
      .choices({"train", "probe", "fine-tune"})
      .default_is("train; with --model auto, by the number of cases");
  options
      .add("fusion", training.fusion,
           "How feature columns join the image: as a linear model whose logits are added, or "
           "through HTNet's branch")
      .choices({"sum", "htnet"})
      .default_is("sum; htnet where --pool, --init or another option is about that branch");
  options.add("calibrate", training.calibrate,
              "Fit the probabilities to inner validation data, as a chosen --threshold does too");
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
    if (!job.init.partial && start.earlier->number) {
      options.columns.label_kind = "number";
    } else if (!job.init.partial && options.columns.classes.empty()) {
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
  if (study.classes.size() < (scheme.multi_label || scheme.has_numbers() ? 1U : 2U)) {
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
  if (!scheme.has_numbers()) {
    name_positive_class(options.scoring, study.classes, scheme.multi_label);
  }
  plan.options.suggest(options.model.no_mirror, names_left_and_right(study.classes));
  choose_method(job, fit, plan, options, start);
  choose_model(options.model, study, job.machine, start);
  suggest_settings(plan, options.model, options.method, std::ssize(fit.training), start.trained);

  const ModelSpec spec = unmeasured_spec(fit, options, start, plan.findings);
  append(plan.findings, input_findings(spec, study, study.all()));
  append(plan.findings, feature_leaks(study));
  append(plan.findings, joined_labels(study));
  log_features(spec);
}

FitPlan plan_fit(const Job& job, const Fit& fit, const TrainingOptions& options,
                 const StartingPoint& start) {
  const Study& study = fit.study;
  Findings reported_already;
  FitPlan plan{.spec = unmeasured_spec(fit, options, start, reported_already),
               .training = fit.training,
               .validation = fit.validation,
               .mixup = options.mixup};
  measure_images(plan.spec.images, options.model, study, fit.training);
  plan_inner_work(plan, job, fit, options);
  if (const std::optional<Pool>& pool = study.reader<TrainingReader>().pool()) {
    plan.pool.emplace(*pool, std::ssize(study.classes), plan.spec.table, options.pool);
  }
  if (!options.ratios.empty() || options.one_per_group) {
    std::vector<std::int64_t> groups;
    if (options.one_per_group) {
      std::ranges::transform(plan.training, std::back_inserter(groups),
                             [&](std::int64_t index) { return study[index].group; });
    }
    plan.sampler.emplace(options.ratios, study.classes,
                         targets_of(study, plan.training, plan.spec.architecture.multi_label),
                         groups);
  }
  return plan;
}

}  // namespace fovea::classify
