#include <algorithm>
#include <deque>

#include "fovea/base/log/log.h"
#include "fovea/base/process_group.h"
#include "fovea/base/text/text.h"
#include "fovea/data/study/counts.h"
#include "fovea/data/study/split/leaks.h"
#include "fovea/train/parallel/sharing.h"
#include "fovea/train/step/batch_room.h"
#include "fovea/workflow/commands.h"
#include "fovea/workflow/eval/scoring.h"
#include "fovea/workflow/provenance.h"
#include "fovea/workflow/train/methods.h"
#include "fovea/workflow/train/preparation.h"
#include "fovea/workflow/train/starting_weights.h"
#include "fovea/workflow/train/time_budget.h"

namespace fovea {
namespace {

/// A run that carries on has no more need of the weights that it started from: its own model says
/// the same of the network and of what was trained on.
Path start_file(const TrainOptions& train, const RunSession& session) {
  const Path own = session.folder() / "best.safetensors";
  const bool is_gone = !train.init.file.empty() && !std::filesystem::exists(train.init.file);
  return is_gone && !session.needs_starting_weights("") && std::filesystem::exists(own)
             ? own
             : train.init.file;
}

void log_study(const PreparedRun& run) {
  constexpr std::size_t kMostListedClasses = 12;
  const Study& study = run.study;
  const std::vector<std::int64_t> counts = class_counts(study, study.all());
  std::int64_t groups = 0;
  for (const Case& one : study.cases) {
    groups = std::max(groups, one.group + 1);
  }
  std::vector<std::string> classes(counts.size());
  for (std::size_t label = 0; label < counts.size(); ++label) {
    classes[label] = fmt::format("{} {}", study.classes[label], counts[label]);
  }
  log_info(fmt::format(
      "{} samples in {} independent groups{}{}", study.all().size(), groups,
      study.grouped_by.empty() ? " (no patients were found)" : ", by " + study.grouped_by,
      classes.size() < 2 ? "" : "; " + join_first(classes, kMostListedClasses)));
  log_info(fmt::format("split: {} train, {} val, {} test", run.whole.indices(Subset::train).size(),
                       run.whole.indices(Subset::val).size(),
                       run.whole.indices(Subset::test).size()));
}

/// One `train` from the moment that its data are split.
class Training {
 public:
  Training(TaskKind& kind, TrainOptions& train, RunSession& session, const Job& job,
           PreparedRun& run)
      : kind_(kind), train_(train), session_(session), job_(job), run_(run) {}

  /// Each fit of a run of format 1 has a data.json, with its task's own checksums.
  void require_same_format_1_data() const {
    const WorkingAlone alone;
    for (const RunPart& part : run_.parts) {
      const Path folder = session_.folder() / part.name;
      if (!std::filesystem::exists(folder / "data.json")) {
        continue;
      }
      const Fit fit = run_.fit_of(part);
      DataPrint print = data_print(*make_part_task(kind_, job_, train_.settings, fit, part.name));
      print.sources = kind_.format_1_sources(job_, fit);
      print.is_partial = !job_.data.split.empty();
      require_same_data(print, folder);
    }
  }

  void fit(const RunPart& part) {
    const TrainSettings& settings = train_.settings;
    const Fit fit = run_.fit_of(part);
    const std::unique_ptr<Task> task = make_part_task(kind_, job_, settings, fit, part.name);
    const Provenance provenance = provenance_of(fit, job_.start, chooses_on_validation(settings));
    if (takes_steps(settings)) {
      take_steps(part, *task, provenance);
    }
    ModelFile& model = trained_.emplace_back(model_file_of(*task));
    model.info.provenance = provenance;
    kind_.settle_model(job_with({model}), fit, model);
    model.info.operating_point =
        Json::parse(from_first_process(json_text(model.info.operating_point)));
    model.path = session_.folder() / part.name / "best.safetensors";
    if (model.info.operating_point.is_null()) {
      return;
    }
    copy_from_first_process(model.weights);
    const auto write = [&](const Path&) { write_model(model.path, model.info, model.weights); };
    if (!takes_steps(settings)) {
      session_.keep_without_steps(*task, {part.name, part.partition.table(run_.study), {}, write});
    } else if (is_first_process()) {
      write({});
    }
  }

  /// The headline, and what the report shows beside it.
  Json score_headline() {
    const bool has_folds = train_.data.folds.has_value();
    std::deque<Job> jobs;
    std::vector<std::unique_ptr<Model>> models;
    for (const ModelFile& file : trained_) {
      models.push_back(kind_.load(jobs.emplace_back(job_with({file}))));
    }
    const Indices scored = run_.scored();
    std::optional<Scoring> scoring;
    Json result = {{"samples", 0}, {"metrics", Json::object()}};
    if (!scored.empty()) {
      scoring.emplace(kind_, jobs.front(), run_.study);
      for (std::size_t part = 0; part < models.size(); ++part) {
        scoring->predict(
            *models[part], run_.parts[part].held_out(),
            {has_folds ? Purpose::out_of_fold : Purpose::validation, session_.folder(), true},
            has_folds ? static_cast<std::int64_t>(part) + 1 : 0);
      }
      result = scoring->result(has_folds ? "out-of-fold" : "val", run_.study.findings);
    }
    std::int64_t leaks = 0;
    for (const RunPart& part : run_.parts) {
      leaks += count_leaks(run_.study, part.partition.indices(Subset::train), part.held_out());
      if (has_folds) {
        result["folds"].push_back(scoring->part(part.held_out()));
        result["folds"].back()["model"] = (session_.folder() / part.name).string();
      }
    }
    note_leaks(result, leaks);
    if (!has_folds && takes_steps(train_.settings)) {
      result["chosen"] = last_fit_.chosen;
    }
    if (!has_folds && !scored.empty() && was_chosen_on(scored)) {
      result["optimistic"] = true;
    }
    illustrate(jobs.front(), models, scoring ? &*scoring : nullptr);
    return result;
  }

  /// With folds, by their ensemble.
  Json score_test(const Indices& test) {
    const Job job = job_with(trained_);
    const std::unique_ptr<Model> model = kind_.load(job);
    Scoring scoring(kind_, job, run_.study);
    scoring.predict(*model, test, {Purpose::test, session_.folder(), true});
    Json result = scoring.result("test", run_.study.findings);
    note_leaks(result, count_leaks(run_.study, run_.whole.indices(Subset::train), test));
    if (was_chosen_on(test)) {
      result["optimistic"] = true;
    }
    return result;
  }

 private:
  void take_steps(const RunPart& part, Task& task, const Provenance& provenance) {
    const TrainSettings& settings = train_.settings;
    const bool is_new = session_.needs_starting_weights(part.name);
    if (is_new) {
      load_starting_weights(kind_, job_, task);
    }
    if (is_new && is_first_process()) {
      const WorkingAlone alone;
      kind_.adapt_start(job_, run_.fit_of(part), task);
    }
    require_room_to_train(task, settings, job_.machine);
    Metrics start;
    const auto prepare = [&](Trainer& trainer) {
      trainer.set_provenance(provenance);
      start = is_new ? starting_scores(job_, settings, task) : Metrics();
      if (is_new && job_.init.carry_on) {
        carry_on_from_pytorch(job_.init, settings.optimizer, task, trainer);
      }
    };
    last_fit_ =
        session_.fit(task, {part.name, part.partition.table(run_.study), prepare,
                            [&](const Path& folder) { write_starting_scores(folder, start); }});
    const Path folder = session_.folder() / part.name;
    if (const std::optional<Finding> loss = loss_against_start(folder, last_fit_, task.goal())) {
      run_.study.findings.push_back(*loss);
    }
  }

  static void note_leaks(Json& result, std::int64_t leaks) {
    if (leaks > 0) {
      result["leaks_kept"] = leaks;
    }
  }

  bool was_chosen_on(const Indices& indices) const {
    return helped_to_choose(run_.study, indices, trained_.front(), job_.data.data);
  }

  Job job_with(std::vector<ModelFile> models) const {
    Job job = job_;
    job.models = std::move(models);
    return job;
  }

  void illustrate(const Job& job, const std::vector<std::unique_ptr<Model>>& models,
                  const Scoring* scoring) {
    const Indices training = run_.whole.indices(Subset::train);
    const auto model_of = [&](std::int64_t index) -> const Model& {
      const auto own = std::ranges::find(run_.parts, Subset::test, [&](const RunPart& part) {
        return part.partition.subsets[index];
      });
      return *models[own == run_.parts.end() ? 0 : own - run_.parts.begin()];
    };
    session_.add_to_report([&](Material& material) {
      kind_.illustrate(job,
                       {run_.study, scoring != nullptr ? scoring->rows() : training,
                        scoring != nullptr ? scoring->scorer() : nullptr, model_of,
                        session_.steps_taken() * train_.settings.batch_size},
                       material);
      material.sections.push_back(
          methods_section(job_, train_.settings, run_, kind_.methods_text(job_with(trained_))));
    });
  }

  TaskKind& kind_;
  TrainOptions& train_;
  RunSession& session_;
  const Job& job_;
  PreparedRun& run_;
  std::vector<ModelFile> trained_;
  FitResult last_fit_;
};

}  // namespace

Json train_run(TaskKind& kind, TrainOptions& train, const OptionSet& options, RunSession& session) {
  const Timer since_start;
  kind.imply_options(train, options);
  const Job job = training_job(train, options, session.machine(), start_file(train, session));
  PreparedRun run =
      split_data(kind, job, [&](const std::string& part) { return session.stored_split(part); });
  Study& study = run.study;
  const DataPrint print = data_print(run);
  const bool has_print = session.continues() && is_first_process() && !session.is_of_format_1() &&
                         std::filesystem::exists(session.folder() / "data.json");
  if (has_print) {
    require_same_data(print, session.folder());
  }
  plan_run(kind, job, train.settings, run);
  accept_findings(study.findings);
  log_study(run);
  // A stored length stands, so that the run repeats.
  if (train.minutes && takes_steps(train.settings) && !options.given(train.settings.steps) &&
      !options.given(train.settings.epochs)) {
    train.settings.steps =
        steps_within_budget(kind, job, train.settings, session.machine(), run, since_start);
  }

  Training training(kind, train, session, job, run);
  if (session.is_of_format_1()) {
    training.require_same_format_1_data();
  }
  session.begin({run.whole.table(study, true), print, study.findings,
                 to_json(kind.scorer(job, study)->declared())});
  require_same_data_everywhere(print);
  for (const RunPart& part : run.parts) {
    training.fit(part);
  }

  Json result = training.score_headline();
  if (const Indices test = run.whole.indices(Subset::test); !test.empty()) {
    result["test"] = training.score_test(test);
  }
  kind.describe_training(result);
  result["split"] = run.split_sizes();
  accept_findings(study.findings);
  describe_study(result, study);
  return session.finish(std::move(result));
}

}  // namespace fovea
