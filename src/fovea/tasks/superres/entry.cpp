#include "fovea/tasks/superres/entry.h"

#include <ATen/ATen.h>

#include <cmath>

#include "fovea/base/log.h"
#include "fovea/tasks/superres/commands.h"
#include "fovea/tasks/superres/data/training_data.h"
#include "fovea/tasks/superres/task.h"
#include "fovea/train/run/weights.h"

namespace fovea::superres {
namespace {

constexpr std::int64_t kEdsrWorkloadBatch = 16;

std::unique_ptr<Task> make_edsr_workload() {
  const auto patches = [](std::int64_t side) {
    return at::rand({kEdsrWorkloadBatch, 3, side, side}) * 255;
  };
  return std::make_unique<SuperresTask>(
      std::make_shared<Network>(named_architecture("edsr-baseline"), 255, div2k_mean()),
      table_dataset({{"low", patches(48)}, {"high", patches(96)}}),
      Objective{.batch_size = kEdsrWorkloadBatch, .steps_per_epoch = 1});
}

/// Weights do not say what they were trained on, so the range decides which files it holds for.
DataRange imported_range(const Options& options) {
  const double peak = parse_range(options.range).value_or(255);
  if (peak == 255) {
    return {};
  }
  const bool is_16_bit = peak > 255 && peak <= 65535 && peak == std::floor(peak);
  return {.type = is_16_bit ? at::kUInt16 : at::kFloat, .peak = peak};
}

ModelFile import_model(const Options& options, const ImportRequest& request) {
  const std::string source = request.source.string();
  Architecture architecture = architecture_of_weights(request.weights, source);
  if (!request.model.empty()) {
    const Architecture named = named_architecture(request.model);
    architecture.name = named.name;
    architecture.blocks = named.blocks;
    architecture.width = named.width;
    architecture.residual_scale = named.residual_scale;
  }
  const ModelFacts facts{.architecture = with_options(architecture, options),
                         .range = imported_range(options),
                         .network_range = options.network_range.value_or(255)};
  const std::shared_ptr<Network> network = load_network(facts, request.weights, source);
  log_info(fmt::format(
      "{}; weight files record neither --residual-scale, taken as {}, nor --network-range, taken "
      "as {}",
      describe(facts.architecture), facts.architecture.residual_scale, facts.network_range));
  return {.info = to_model_info(facts), .weights = copy_to_cpu(state_of(*network))};
}

Audit check_data(Options options, const CheckRequest& request) {
  options.scales = scales_for_data(options, request.data.data);
  const TrainingData data = read_training_data(
      options, request.data, reading_of(options, request.data, 0, std::nullopt), 0);
  return {.samples = std::ssize(data.images->frames_of(data.images->all_sources())),
          .findings = data.findings};
}

class SuperresCommands : public TaskCommands {
 public:
  void declare(Command command, OptionSet& set) override {
    declare_options(command, set, options_);
  }
  Json train(TrainingSession& session) override { return run_training(options_, session); }
  Audit check(const CheckRequest& request) override { return check_data(options_, request); }
  Json eval(const EvalRequest& request) override { return run_eval(options_, request); }
  Json predict(const PredictRequest& request) override { return run_predict(options_, request); }
  Json score(const Path& predictions, const Path& truth) override {
    return run_score(options_, predictions, truth);
  }
  ModelFile import_weights(const ImportRequest& request) override {
    return import_model(options_, request);
  }
  Json example(const Path& folder, std::int64_t seed) override {
    return write_example(folder, seed);
  }

 private:
  Options options_;
};

}  // namespace

TaskEntry task_entry() {
  return {.name = kTaskName,
          .summary = "Enlarges images with EDSR, MDSR and IRL branches",
          .data_help = "A folder of high-resolution images, or the DIV2K or benchmark layout",
          .make_commands = [] { return std::make_unique<SuperresCommands>(); },
          .workloads = {{.name = "edsr",
                         .batch_size = kEdsrWorkloadBatch,
                         .make_task = make_edsr_workload}},
          .builtin_models = {kBicubicName}};
}

}  // namespace fovea::superres
