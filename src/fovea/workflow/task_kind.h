// All that the workflow asks of a task. The task answers in values; the workflow splits, trains,
// scores, prints and decides who writes.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "fovea/data/study/study.h"
#include "fovea/score/scorer.h"
#include "fovea/train/settings.h"
#include "fovea/train/task.h"
#include "fovea/workflow/job.h"
#include "fovea/workflow/model.h"

namespace fovea {

struct Material;
struct OnnxRequest;
struct TrainOptions;

/// One model's share of a study. A run has one, or one for each fold.
struct Fit {
  const Study& study;
  Indices training;
  /// Empty without validation.
  Indices validation;
  /// "fold-1"; empty for a whole run.
  std::string part;
};

/// The choices that a task may still make once it has seen the data.
struct Plan {
  const OptionSet& options;
  TrainSettings& settings;
  Findings& findings;

  /// The default length, unless the user gave epochs or steps.
  void suggest_epochs(std::int64_t epochs) const;
  void suggest_steps(std::int64_t steps) const;
  /// For a model that TaskKind::settle_model() makes without the trainer.
  void take_no_steps() const;
};

/// A task's own default for an option that all tasks share.
struct TaskDefault {
  std::string option;
  /// Empty if plan() works it out.
  std::string value;
  /// What the help says. Empty: the value.
  std::string text;
};

/// Where predictions go.
struct Destination {
  Purpose purpose = Purpose::prediction;
  /// `--out` of `predict`, the run folder in `train`, and empty in `eval`.
  Path path;
  bool overwrite = false;
  /// Whether the cases have labels that may be written beside the predictions, as in `eval --out`.
  bool has_truth = false;
};

/// One `fovea predict`, once its inputs have been accepted.
struct Prediction {
  const Study& study;
  const Model& model;
  Destination destination;
  /// Whether this process is the one that writes.
  bool writes = true;
};

/// What a report may show of a finished run.
struct Illustration {
  const Study& study;
  /// The scorer's rows; without validation, the training cases.
  const Indices& indices;
  /// Null without validation.
  const Scorer* scorer = nullptr;
  /// The model that predicted a case: with folds, the one that never saw it.
  std::function<const Model&(std::int64_t index)> model_of;
  /// How many samples training has shown, which bounds what pictures may cost. 0 in `eval`.
  std::int64_t samples_trained = 0;
};

struct ImportRequest {
  Path source;
  /// Empty for a folder; see TaskEntry::imports_folders.
  StateDict weights;
  /// `--model`; empty when not given.
  std::string model;
};

/// One object serves one command: declare() binds its options, the command line fills them, and
/// the workflow then calls the rest. What it makes may refer to it and to the arguments.
class TaskKind {
 public:
  virtual ~TaskKind() = default;

  /// The task's own options. With `eval --subset` it is called for `train` too.
  virtual void declare(Command command, OptionSet& options) = 0;
  virtual std::vector<TaskDefault> defaults() const { return {}; }

  /// Before a run: the words after `fovea train` for another run that this one builds on, and that
  /// is trained, or finished, first. Empty without one.
  virtual std::vector<std::string> earlier_stage(TrainOptions& /*train*/,
                                                 const OptionSet& /*options*/) {
    return {};
  }
  /// Before a run: suggests shared options that follow from the task's own.
  virtual void imply_options(TrainOptions& /*train*/, const OptionSet& /*options*/) const {}
  /// A run whose split and folds this one takes over, if there is one.
  virtual Path run_with_split() const { return {}; }

  /// Called first, so it may also settle options from `job.start` or `job.models`.
  virtual std::shared_ptr<Reader> reader(const Job& job) = 0;

  /// Once, with the run's first fit: settles each option that depends on the data, so that
  /// config.toml records it.
  virtual void plan(const Job& job, const Fit& fit, const Plan& plan) = 0;
  /// The trainer's Task, with whatever is fitted to `fit.training`. PyTorch's generator has been
  /// seeded. The workflow sees to the data's fingerprint and the model's provenance.
  virtual std::unique_ptr<Task> make_task(const Job& job, const Fit& fit,
                                          const TrainSettings& settings) = 0;
  /// Loads `job.start`, unless a checkpoint is about to replace the weights. By default that is
  /// load_weights() into the whole network.
  virtual void load_start(const Job& job, Task& task);
  /// Loads `--pretrained` before that, in one process only. By default it is refused.
  virtual void load_pretrained(const Job& job, Task& task);
  /// After those two, in one process alone: whatever else makes the weights of the first step.
  virtual void adapt_start(const Job& /*job*/, const Fit& /*fit*/, Task& /*task*/) {}
  /// After each fit, whose model is also `job.models`: may set its ModelInfo::operating_point, and
  /// with that other weights. Only the first process's answer counts.
  virtual void settle_model(const Job& /*job*/, const Fit& /*fit*/, ModelFile& /*model*/) {}
  /// Sentences for the methods of a paper, on `job.models` and on what was fitted to them.
  virtual std::string methods_text(const Job& /*job*/) const { return ""; }
  /// Adds keys about the training itself to the result of `train`, with or without validation.
  virtual void describe_training(Json& /*result*/) const {}

  /// `job.models` as an ensemble, on `job.machine`.
  virtual std::unique_ptr<Model> load(const Job& job) = 0;
  /// What a result calls `samples`, for a task whose cases hold several.
  virtual std::int64_t sample_count(const Study& /*study*/, const Indices& indices) const {
    return std::ssize(indices);
  }
  /// `job.models` is empty in `score`, and in `train` while only declared() is wanted.
  virtual std::unique_ptr<Scorer> scorer(const Job& job, const Study& study) = 0;
  /// Null where nothing is written for that purpose.
  virtual std::unique_ptr<PredictionWriter> writer(const Job& job, const Study& study,
                                                   const Model& model,
                                                   const Destination& destination) = 0;
  /// Called before scorer(). It may still add classes to the truth, and findings.
  virtual std::unique_ptr<PredictionFiles> open_predictions(const Job& job, const Path& path,
                                                            Study& truth) = 0;
  /// By default it hands the model's predictions to writer(). Gives keys for the result.
  virtual Json predict(const Job& job, const Prediction& prediction);

  /// What this throws is no more than a warning.
  virtual void illustrate(const Job& /*job*/, const Illustration& /*run*/, Material& /*material*/) {
  }

  /// By default it is refused.
  virtual ModelFile import_weights(const Job& job, const ImportRequest& request);
  /// Adds the models, with what comes before and after them, to the graph. By default it is
  /// refused.
  virtual void to_onnx(const OnnxRequest& request);

  /// Writes a small synthetic data set into the empty `folder`, with a `recipe.toml` whose `data`
  /// key names it, so that `fovea train TASK --config recipe.toml` is enough.
  virtual Json example(const Path& folder, std::int64_t seed) = 0;

  // For run folders of format version 1.

  /// After their config.toml has been read: sets the options that stand for what they decided
  /// without recording it.
  virtual void upgrade_format_1_options() {}
  /// The `sources` that their data.json holds for this fit.
  virtual std::map<std::string, std::uint64_t> format_1_sources(const Job& /*job*/,
                                                                const Fit& /*fit*/) const {
    return {};
  }
};

/// Strictly, or partly with `--init-partial`. `weights` are `job.start`'s, or some of them.
void load_weights(const Job& job, torch::nn::Module& network, const StateDict& weights);

/// What `fovea bench` times: the trainer's real step, on the task's made-up training data.
struct Workload {
  std::string name;
  std::int64_t batch_size = 0;
  std::function<std::unique_ptr<Task>()> make_task;
};

/// A task's line in the task list.
struct TaskEntry {
  std::string name;
  /// For the help: what the task does, and what its DATA is.
  std::string summary;
  std::string data_help;
  std::function<std::unique_ptr<TaskKind>()> make_kind;
  std::vector<Workload> workloads;
  /// Names that stand for a MODEL without a file.
  std::vector<std::string> builtin_models;
  /// Patterns of what its writers leave in a run folder, which `--overwrite` may remove.
  std::vector<std::string> run_files;
  /// What `eval --out` calls the predictions in its folder.
  std::string predictions_name = "predictions";
  /// Whether `predict` carries on in an output that exists, and so guards it itself.
  bool resumes_predictions = false;
  /// Whether `import` takes a folder, whose files the task reads itself.
  bool imports_folders = false;
};

}  // namespace fovea
