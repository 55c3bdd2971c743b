#include "fovea/tasks/series/commands.h"

#include "fovea/tasks/classify/scores/scoring.h"
#include "fovea/tasks/series/example/example.h"
#include "fovea/tasks/series/import.h"
#include "fovea/tasks/series/prediction.h"
#include "fovea/tasks/series/training.h"

namespace fovea::series {
namespace {

class SeriesCommands : public TaskCommands {
 public:
  void declare(Command command, OptionSet& options) override {
    switch (command) {
      case Command::train:
        declare_options(options, labels_);
        declare_options(options, training_);
        return declare_options(options, scoring_);
      case Command::check:
        return declare_options(options, labels_);
      case Command::eval:
        declare_options(options, labels_);
        declare_slice_options(options, predict_, labels_.columns);
        return declare_options(options, scoring_);
      case Command::predict:
        return declare_predict(options);
      case Command::score:
        return declare_options(options, score_);
      case Command::import_weights:
        return declare_options(options, import_);
      case Command::example:
        options.add("patients", patients_, "How many heads to draw for training").range(2, 10'000);
    }
  }

  Json train(TrainingSession& session) override {
    return train_series(session, training_, labels_, scoring_);
  }
  Audit check(const CheckRequest& request) override { return check_series(request, labels_); }
  Json eval(const EvalRequest& request) override {
    return evaluate_series(request, predict_, labels_, scoring_);
  }
  Json predict(const PredictRequest& request) override {
    return predict_series(request, predict_, labels_.columns);
  }
  Json score(const Path& predictions, const Path& truth) override {
    return classify::score_files(predictions, truth, score_);
  }
  ModelFile import_weights(const ImportRequest& request) override {
    return import_series(request, import_);
  }
  Json example(const Path& folder, std::int64_t seed) override {
    return write_head_ct_example(folder, patients_, seed);
  }

 private:
  void declare_predict(OptionSet& options) {
    declare_slice_options(options, predict_, labels_.columns);
    options.add("image-column", labels_.columns.image_column, "A table's column of image files")
        .placeholder("COLUMN")
        .default_is("found by its header");
    options
        .add("format", predict_.format,
             "wide: a row per slice; long: a row per slice and label, as ID and Label")
        .choices({"wide", "long"});
  }

  LabelOptions labels_;
  TrainingOptions training_;
  classify::ScoreOptions scoring_;
  PredictOptions predict_;
  classify::FileScoreOptions score_;
  ImportOptions import_;
  std::int64_t patients_ = 60;
};

}  // namespace

TaskEntry task_entry() {
  return {.name = kTaskName,
          .summary = "Labels for each slice of a CT series, from the slice and its neighbours",
          .data_help = "the HDF5 file that `fovea predict --features` wrote, with --labels TABLE",
          .make_commands = [] { return std::make_unique<SeriesCommands>(); }};
}

}  // namespace fovea::series
