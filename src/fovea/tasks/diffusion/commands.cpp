#include "fovea/tasks/diffusion/commands.h"

#include "fovea/tasks/diffusion/example.h"
#include "fovea/tasks/diffusion/model/importing.h"
#include "fovea/tasks/diffusion/options.h"
#include "fovea/tasks/diffusion/prediction.h"
#include "fovea/tasks/diffusion/scores/evaluation.h"
#include "fovea/tasks/diffusion/training.h"
#include "fovea/tasks/diffusion/workload.h"

namespace fovea::diffusion {
namespace {

class DiffusionCommands : public TaskCommands {
 public:
  void declare(Command command, OptionSet& set) override {
    declare_task_options(command, set, options_);
    set_ = &set;
  }

  Json train(TrainingSession& session) override { return train_model(session, options_); }
  Audit check(const CheckRequest& request) override { return check_data(request.data, options_); }
  Json eval(const EvalRequest& request) override { return evaluate_model(request, options_); }
  Json predict(const PredictRequest& request) override { return write_samples(request, options_); }
  Json score(const Path& predictions, const Path& truth) override {
    return score_samples(predictions, truth, options_);
  }
  ModelFile import_weights(const ImportRequest& request) override {
    return import_model(request, options_, *set_);
  }
  Json example(const Path& folder, std::int64_t seed) override {
    return write_example(folder, options_.example_side, options_.example_conditions, seed);
  }

 private:
  Options options_;
  const OptionSet* set_ = nullptr;
};

}  // namespace

TaskEntry task_entry() {
  return {.name = "diffusion",
          .summary = "Emulate a simulation: draw 2-D fields, given a condition field and a label",
          .data_help = "a folder of HDF5 events, or one file with a leading sample axis",
          .make_commands = [] { return std::make_unique<DiffusionCommands>(); },
          .workloads = {unet_workload()},
          .resumes_predictions = true};
}

}  // namespace fovea::diffusion
