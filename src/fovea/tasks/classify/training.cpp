#include "fovea/tasks/classify/training.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <numeric>

#include "fovea/base/error.h"
#include "fovea/base/files/checksum.h"
#include "fovea/base/log.h"
#include "fovea/base/text.h"
#include "fovea/tasks/classify/data/checks.h"
#include "fovea/tasks/classify/defaults.h"
#include "fovea/tasks/classify/model/starting_weights.h"
#include "fovea/tasks/classify/scores/evaluation.h"
#include "fovea/tasks/classify/scores/prediction_table.h"
#include "fovea/tasks/classify/scores/report_material.h"
#include "fovea/tasks/classify/task.h"
#include "fovea/train/parallel/sharing.h"

namespace fovea::classify {
namespace {

/// The images with their labels, and the unpaired pool if there is one.
struct TrainingData {
  Study study;
  std::optional<Catalog> pool;
};

TrainingData read_training_data(StudyRequest request, TrainingOptions& options) {
  const bool pooled = !options.pool.table.empty();
  if (pooled && options.columns.feature_columns.empty()) {
    options.columns.feature_columns = serology_columns();
  }
  options.columns.features_optional = pooled;
  request.columns = options.columns;
  request.twins = options.twins;
  TrainingData data{read_study(request)};
  if (pooled) {
    if (data.study.catalog.multi_label) {
      throw InputError("--pool draws rows by class, so it needs one label per image");
    }
    data.pool = read_pool(options.pool, options.columns.feature_columns, data.study.classes);
    std::ranges::copy(data.pool->findings, std::back_inserter(data.study.catalog.findings));
  }
  return data;
}

void require_something_to_learn(const Study& study, const Path& source) {
  require_no_errors(study.catalog.findings);
  if (study.size() == 0) {
    throw InputError("{}: no sample is left to train on", source.string());
  }
  if (study.classes.size() < (study.catalog.multi_label ? 1U : 2U)) {
    throw InputError("{}: found only the class '{}'; expected at least two", source.string(),
                     join(study.classes, ""));
  }
}

TableEncoder table_encoder_for(const TrainingData& data, const TrainingOptions& options,
                               const StartingPoint& start,
                               const std::vector<std::int64_t>& training) {
  const std::vector<std::string>& names = options.columns.feature_columns;
  if (start.earlier && start.earlier->table.names() == names) {
    return start.earlier->table;
  }
  if (!data.pool) {
    return fit_table_encoder(names, data.study.catalog.records, training, !options.raw_features);
  }
  std::vector<std::int64_t> rows(data.pool->records.size());
  std::iota(rows.begin(), rows.end(), 0);
  return fit_table_encoder(names, data.pool->records, rows, !options.raw_features);
}

FitPlan plan_fit(const TrainingData& data, const TrainingOptions& options,
                 const StartingPoint& start, const Partition& partition) {
  const Study& study = data.study;
  FitPlan plan{.training = partition.indices(Subset::train),
               .validation = partition.indices(Subset::val),
               .mixup = options.mixup};
  plan.spec = make_spec(options.model, study.classes, study.catalog.multi_label,
                        table_encoder_for(data, options, start, plan.training));
  plan.spec.columns = study.catalog.columns;
  plan.spec.scoring = options.scoring;
  plan.spec.focus = options.focus;
  require_no_errors(encoding_faults(plan.spec.table, study.catalog.records));
  measure_images(plan.spec.images, options.model, study, plan.training);

  if (data.pool) {
    plan.pool.emplace(*data.pool, study.classes, plan.spec.table, options.pool);
    plan.pool_checksum = file_checksum(options.pool.table);
  }
  if (!options.ratios.empty() || options.one_per_group) {
    plan.sampler.emplace(
        options.ratios, study.classes, study.targets.index_select(0, at::tensor(plan.training)),
        options.one_per_group ? study.grouping(plan.training).groups : std::vector<std::int64_t>());
  }
  return plan;
}

void log_data(const Study& study, const Partition& whole, const ModelSpec& spec) {
  std::vector<std::string> counts;
  for (std::int64_t index = 0; index < std::ssize(study.classes) && index < 12; ++index) {
    const at::Tensor members =
        study.catalog.multi_label ? study.targets.select(1, index) > 0.5 : study.targets == index;
    counts.push_back(fmt::format("{} {}", study.classes[index], members.sum().item<int64_t>()));
  }
  log_info(fmt::format("{} images in {} independent groups; {} {}: {}{}", study.size(),
                       std::ranges::max(study.groups) + 1, study.classes.size(),
                       study.catalog.multi_label ? "labels" : "classes", join(counts, ", "),
                       counts.size() < study.classes.size() ? ", ..." : ""));
  log_info(fmt::format("split: {} train, {} val, {} test", whole.indices(Subset::train).size(),
                       whole.indices(Subset::val).size(), whole.indices(Subset::test).size()));
  for (const FeatureColumn& column : spec.table.columns) {
    log_info(fmt::format(
        "feature '{}': {}", column.name,
        column.numeric ? "numbers" : fmt::format("text with {} values", column.values.size())));
  }
}

/// A run after its data are read and its choices are made.
struct PlannedRun {
  TrainingSession& session;
  const TrainingOptions& options;
  const StartingPoint& start;
  const Study& study;
  /// Each model's own, as only it can explain them.
  std::vector<Mistake> mistakes;

  void keep_mistakes(ClassifyTask& task, const ModelSpec& spec, const Fields& rows,
                     const std::vector<std::int64_t>& indices) {
    session.add_to_report([&](Material&) {
      std::ranges::move(explained_mistakes(task.network(), spec, study, indices, scored_rows(rows)),
                        std::back_inserter(mistakes));
    });
  }

  Json report(const ModelSpec& spec, const Fields& rows, const std::vector<std::int64_t>& indices,
              double loss) const {
    Json result =
        score_report(scored_rows(rows), spec.rules(), study.grouping(indices),
                     options.scoring.resamples, session.settings().seed, {{"loss", loss}});
    note_table_inputs(result, spec, study.record(indices.front()));
    session.add_to_report([&](Material& material) {
      add_report_sections(material, scored_rows(rows), spec.rules(), mistakes);
    });
    return result;
  }

  Json fit_once(const FitPlan& plan) {
    ClassifyTask task(study, plan);
    if (session.needs_starting_weights()) {
      load_starting_weights(session, start, plan.spec.architecture, task.network());
    }
    const Evaluation chosen = session.fit(task);
    if (plan.validation.empty()) {
      return to_json(chosen);
    }
    keep_mistakes(task, plan.spec, chosen.rows, plan.validation);
    return report(plan.spec, chosen.rows, plan.validation, chosen.metrics["loss"]);
  }

  /// Gives the chosen model's evaluation on the fold that it never saw.
  Evaluation fit_fold(const FitPlan& plan, const Partition& fold, const std::string& part) {
    const TrainSettings& settings = session.settings();
    at::manual_seed(Key(settings.seed).with(part).bits());
    ClassifyTask task(study, plan);
    if (session.needs_starting_weights(part)) {
      load_starting_weights(session, start, plan.spec.architecture, task.network());
    }
    session.fit(task, part, fold.table(study));
    Evaluation held_out =
        evaluate(task, StudyDataset(study, fold.indices(Subset::test), plan.spec),
                 session.machine(), per_process(settings.batch_size), settings.seed);
    keep_mistakes(task, plan.spec, held_out.rows, fold.indices(Subset::test));
    return held_out;
  }

  Json cross_validate(const std::vector<FitPlan>& plans, const std::vector<Partition>& folds) {
    std::vector<Fields> rows;
    std::vector<std::int64_t> indices;
    Json fold_results = Json::array();
    for (std::size_t fold = 0; fold < folds.size(); ++fold) {
      const std::string part = fmt::format("fold-{}", fold + 1);
      const Evaluation held_out = fit_fold(plans[fold], folds[fold], part);
      log_info(fmt::format("{} on its held-out samples: {}", part, to_text(held_out.metrics)));
      rows.push_back(held_out.rows);
      std::ranges::copy(folds[fold].indices(Subset::test), std::back_inserter(indices));
      fold_results.push_back(to_json(held_out));
      fold_results.back()["model"] = (session.folder() / part).string();
    }
    const at::Tensor order = at::tensor(indices).argsort();
    std::ranges::sort(indices);
    const Fields joined = concatenate_fields(rows);
    const Fields pooled = {{"logits", joined["logits"].index_select(0, order)},
                           {"target", joined["target"].index_select(0, order)}};

    PredictionTable table{.classes = study.classes,
                          .probabilities = scored_rows(pooled).probabilities,
                          .multi_label = study.catalog.multi_label};
    for (const std::int64_t index : indices) {
      table.images.push_back(study.record(index).name);
    }
    const Path file = session.folder() / "oof.csv";
    if (is_first_process()) {
      write_predictions(file, table, "wide", options.scoring.threshold);
    }

    const ModelSpec& spec = plans.front().spec;
    Json result = report(spec, pooled, indices, mean_loss(spec, pooled["logits"], study, indices));
    result["folds"] = fold_results;
    result["oof"] = file.string();
    return result;
  }
};

}  // namespace

Audit check_data(const CheckRequest& request, TrainingOptions& options) {
  const Study study = read_training_data({.data = request.data}, options).study;
  return {study.size(),
          all_findings(study, given_partition(study).indices(Subset::val), usual_channels(study))};
}

Json train_classifier(TrainingSession& session, TrainingOptions& options) {
  const DataOptions& source = session.data();
  const StartingPoint start = inspect_start(session.init());
  StudyRequest request{.data = source, .cache_mb = session.machine().cache_mb};
  if (start.earlier) {
    choose_like(options.model, *start.earlier);
    request.remembered.classes = start.earlier->classes;
    if (!session.init().partial && options.columns.classes.empty()) {
      options.columns.classes = start.earlier->classes;
    }
  }
  request.input_side = options.model.image_size.value_or(0);
  const TrainingData data = read_training_data(request, options);
  const Study& study = data.study;
  require_something_to_learn(study, source.data);
  // For config.toml. A table of --val may head its columns differently, so they stay open there.
  if (source.val.empty()) {
    options.columns = study.catalog.columns;
  }
  // Refuses an unknown class in --positive or --class-weight before any work is done.
  score_rules(options.scoring, study.classes, study.catalog.multi_label);
  choose_model(options.model, study, session.machine(), start);

  const Key key = Key(session.settings().seed).with("split");
  const Partition whole =
      partition_study(study, options.folds ? 0 : source.val_fraction, source.test_fraction, key);
  const std::vector<Partition> parts =
      options.folds ? partition_folds(study, whole, *options.folds, source.val_fraction, key)
                    : std::vector{whole};
  const std::vector<std::int64_t> scored =
      whole.indices(options.folds ? Subset::train : Subset::val);
  std::vector<Finding> findings = all_findings(
      study, scored, options.model.window == "fixed" ? 1 : options.model.channels.value_or(3));
  std::ranges::copy(leaks_from_earlier_run(session.init(), study, scored),
                    std::back_inserter(findings));
  session.report(findings);

  std::vector<FitPlan> plans;
  plans.reserve(parts.size());
  for (const Partition& part : parts) {
    plans.push_back(plan_fit(data, options, start, part));
  }
  suggest_settings(session, options.model, std::ssize(plans.front().training), start.trained);
  log_data(study, whole, plans.front().spec);
  session.begin(whole.table(study));

  PlannedRun run{session, options, start, study};
  return session.finish(options.folds ? run.cross_validate(plans, parts)
                                      : run.fit_once(plans.front()));
}

}  // namespace fovea::classify
