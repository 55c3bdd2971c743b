#include "fovea/tasks/detect/commands.h"

#include "fovea/base/error.h"
#include "fovea/tasks/detect/data/audit.h"
#include "fovea/tasks/detect/example.h"
#include "fovea/tasks/detect/prediction.h"
#include "fovea/tasks/detect/scores/scoring.h"
#include "fovea/tasks/detect/training.h"
#include "fovea/tasks/detect/workload.h"

namespace fovea::detect {
namespace {

ClassNames imported_classes(const ImportRequest& request, const ClassNames& given) {
  const StateDict& weights = request.weights;
  const auto bias = weights.find(has_head_norm(weights) ? "hm.3.bias" : "hm.2.bias");
  if (bias == weights.end()) {
    throw InputError("{}: it has no tensor hm.2.bias, expected a box boundary-aware detector",
                     request.source.string());
  }
  const auto count = static_cast<std::size_t>(bias->second.numel());
  const ClassNames usual = count == 1 ? ClassNames{"ship"} : dota_classes(count);
  ClassNames classes = given.empty() ? usual : resolve_classes(given);
  if (classes.size() != count || count == 0) {
    throw InputError("{}: it has {} classes; name just that many with --classes",
                     request.source.string(), count);
  }
  return classes;
}

ModelFile imported_detector(const ImportRequest& request, const Options& options,
                            const OptionSet& set) {
  const ClassNames classes = imported_classes(request, options.labels.classes);
  const std::string backbone =
      request.model.empty() ? backbone_of(request.weights).value_or("") : request.model;
  if (backbone.empty()) {
    throw InputError("{}: its backbone is no ResNet; name it with --model",
                     request.source.string());
  }
  Preprocessing reference{.resize = "stretch"};
  if (classes == dota_classes(classes.size())) {
    reference.tiling = {.size = 600, .overlap = 100, .scales = {0.5, 1}};
  }
  const ModelSettings settings{
      {backbone, has_head_norm(request.weights)}, classes, overridden(reference, options, set)};
  Network network(settings.architecture, std::ssize(classes));
  load_strict(network, request.weights, request.source.string());
  return {.info = to_model_info(settings), .weights = copy_to_cpu(state_of(network))};
}

class DetectCommands : public TaskCommands {
 public:
  void declare(Command command, OptionSet& set) override {
    if (command == Command::import_weights) {
      import_options_ = &set;
    }
    declare_options(set, options_, command);
  }

  Json train(TrainingSession& session) override { return train_detector(session, options_); }

  Audit check(const CheckRequest& request) override {
    const Layout layout = training_layout(request.data);
    return {std::ssize(layout.scenes),
            audit_scenes(layout, request.data, options_.labels, options_.preprocessing.format)
                .findings};
  }

  Json eval(const EvalRequest& request) override {
    return evaluate_detector(request, options_, *request.options);
  }
  Json predict(const PredictRequest& request) override {
    return predict_boxes(request, options_, *request.options);
  }
  Json score(const Path& predictions, const Path& truth) override {
    return score_results(predictions, truth, options_);
  }
  ModelFile import_weights(const ImportRequest& request) override {
    return imported_detector(request, options_, *import_options_);
  }
  Json example(const Path& folder, std::int64_t seed) override {
    return write_example(folder, seed);
  }

 private:
  Options options_;
  const OptionSet* import_options_ = nullptr;
};

}  // namespace

TaskEntry task_entry() {
  return {.name = kTaskName,
          .summary = "Find objects as rotated boxes",
          .data_help =
              "A folder in the DOTA, HRSC2016 or YOLO-OBB layout, a list of ids in one, or a YOLO "
              "YAML file",
          .make_commands = [] { return std::make_unique<DetectCommands>(); },
          .workloads = {detector_workload()}};
}

}  // namespace fovea::detect
