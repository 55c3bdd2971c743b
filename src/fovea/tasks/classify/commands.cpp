#include "fovea/tasks/classify/commands.h"

#include <algorithm>

#include "fovea/tasks/classify/example.h"
#include "fovea/tasks/classify/model/import.h"
#include "fovea/tasks/classify/prediction.h"
#include "fovea/tasks/classify/scores/evaluation.h"
#include "fovea/tasks/classify/scores/scoring.h"
#include "fovea/tasks/classify/training.h"
#include "fovea/tasks/classify/workload.h"

namespace fovea::classify {
namespace {

class ClassifyCommands : public TaskCommands {
 public:
  void declare(Command command, OptionSet& options) override {
    switch (command) {
      case Command::train:
        return declare_options(options, training_);
      case Command::check:
        return declare_data_options(options, training_);
      case Command::eval:
        return declare_options(options, eval_);
      case Command::predict:
        return declare_options(options, predict_);
      case Command::score:
        return declare_options(options, score_);
      case Command::import_weights:
        return declare_options(options, import_);
      case Command::example:
        options
            .add("kind", example_,
                 "lesions: a folder per class; thyroid: a table with serology, in two stages")
            .choices({"lesions", "thyroid"});
    }
  }

  Json train(TrainingSession& session) override { return train_classifier(session, training_); }
  Audit check(const CheckRequest& request) override { return check_data(request, training_); }
  Json eval(const EvalRequest& request) override {
    if (request.subset) {
      read_like_the_run(*request.options);
    }
    return evaluate_classifiers(request, eval_);
  }
  Json predict(const PredictRequest& request) override {
    return predict_classes(request, predict_);
  }
  Json score(const Path& predictions, const Path& truth) override {
    return score_files(predictions, truth, score_);
  }
  ModelFile import_weights(const ImportRequest& request) override {
    return import_classifier(request, import_);
  }
  Json example(const Path& folder, std::int64_t seed) override {
    return example_ == "thyroid" ? write_thyroid_example(folder, seed)
                                 : write_lesion_example(folder, seed);
  }

 private:
  /// With `--subset`, the run's config.toml has filled in the training options.
  void read_like_the_run(const OptionSet& flags) {
    CatalogOptions columns = training_.columns;
    if (flags.given(eval_.columns.root)) {
      columns.root = eval_.columns.root;
    }
    if (flags.given(eval_.columns.group_column)) {
      columns.group_column = eval_.columns.group_column;
    }
    std::ranges::copy(eval_.columns.exclude, std::back_inserter(columns.exclude));
    eval_.columns = columns;
    flags.suggest(eval_.twins, training_.twins);
    flags.suggest(eval_.scoring.top_k, training_.scoring.top_k);
    flags.suggest(eval_.scoring.resamples, training_.scoring.resamples);
  }

  TrainingOptions training_;
  EvalOptions eval_;
  PredictOptions predict_;
  FileScoreOptions score_;
  ImportOptions import_;
  std::string example_ = "lesions";
};

}  // namespace

std::unique_ptr<TaskCommands> make_commands() { return std::make_unique<ClassifyCommands>(); }

TaskEntry task_entry() {
  return {.name = "classify",
          .summary = "Classes or several labels of an image, with or without table columns",
          .data_help = "a folder per class, or a table (.csv, .xlsx) of images and labels",
          .make_commands = make_commands,
          .workloads = {resnet18_workload()}};
}

}  // namespace fovea::classify
