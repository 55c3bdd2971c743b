#include "fovea/workflow/task_kind.h"

#include "fovea/base/error.h"
#include "fovea/train/run/weights.h"
#include "fovea/workflow/predict/onnx_export.h"

namespace fovea {

void Plan::suggest_epochs(std::int64_t epochs) const { options.suggest(settings.epochs, epochs); }

void Plan::suggest_steps(std::int64_t steps) const {
  if (!options.given(settings.epochs)) {
    options.suggest(settings.steps, steps);
  }
}

void Plan::take_no_steps() const {
  settings.epochs = 0;
  settings.steps.reset();
}

void TaskKind::load_start(const Job& job, Task& task) {
  load_weights(job, task.network(), job.start.value().weights);
}

void TaskKind::load_pretrained(const Job& /*job*/, Task& /*task*/) {
  throw InputError("--pretrained: this task has no such weights; --init takes your own");
}

Json TaskKind::predict(const Job& job, const Prediction& prediction) {
  const std::unique_ptr<PredictionWriter> files =
      prediction.writes ? writer(job, prediction.study, prediction.model, prediction.destination)
                        : nullptr;
  prediction.model.predict(prediction.study, prediction.study.all(), Purpose::prediction,
                           [&](std::int64_t index, const Fields& predicted) {
                             if (files) {
                               files->add(index, predicted);
                             }
                           });
  return files ? files->commit() : Json::object();
}

ModelFile TaskKind::import_weights(const Job& /*job*/, const ImportRequest& request) {
  throw InputError("{}: this task imports no weights", request.source.string());
}

void load_weights(const Job& job, torch::nn::Module& network, const StateDict& weights) {
  const std::string source = job.init.file.string();
  if (job.init.partial) {
    load_partial(network, weights, source);
    return;
  }
  try {
    load_strict(network, weights, source);
  } catch (const InputError& misfit) {
    throw InputError("{}\nAdd --init-partial to load what fits", misfit.what());
  }
}

void TaskKind::to_onnx(const OnnxRequest& request) {
  throw InputError("a model of {} has no ONNX form", request.job.models.front().info.task);
}

}  // namespace fovea
