#include "fovea/cli/commands.h"
#include "fovea/cli/task_choice.h"
#include "fovea/weights/pytorch/weights.h"

namespace fovea {

Json import_command(Invocation& call) {
  ImportRequest request;
  OptionSet options;
  Output output(options, "FILE", "The model file to write");
  const ChosenTask task(named_task(call, Command::import_weights, options), Command::import_weights,
                        options);
  if (options.find("model") == nullptr) {
    options.add("model", request.model, "The network that the weights are for").placeholder("NAME");
  }
  request.source = task.parse(call, options, 2, 2).back();
  output.require_new();
  const Path& out = output.path();
  require_other_file(out, request.source);

  if (!task.entry.imports_folders) {
    request.weights = read_weights(request.source).weights;
  }
  const ModelFile model =
      task.kind->import_weights({.command = Command::import_weights, .options = &options}, request);
  write_model(out, model.info, model.weights);
  return {{"model", absolute_path(out).string()},
          {"task", model.info.task},
          {"architecture", model.info.architecture},
          {"tensors", model.weights.size()}};
}

}  // namespace fovea
