#include <cstdint>

#include "fovea/base/error.h"
#include "fovea/cli/commands.h"
#include "fovea/cli/model_argument.h"
#include "fovea/cli/task_choice.h"
#include "fovea/train/processes.h"

namespace fovea {

Json predict_command(Invocation& call) {
  expect_processes();
  PredictRequest request;
  ModelOptions model;
  OptionSet options;
  options.heading("Output");
  Output output(options, "PATH", "The file or folder to write");
  declare_reading_options(options, request.data);
  declare_options(options, model, request);
  const ChosenTask task(task_of_model(call, Command::predict, options), Command::predict, options);
  const std::vector<std::string> arguments = task.parse(call, options, 2, SIZE_MAX);

  request.out = output.path();
  request.overwrite = output.overwrites();
  require_new_output(request.out, request.overwrite || task.entry.resumes_predictions);
  request.inputs.assign(arguments.begin() + 1, arguments.end());
  for (const Path& input : request.inputs) {
    if (!std::filesystem::exists(input)) {
      throw InputError("{}: there is no such file or folder", input.string());
    }
    require_other_file(request.out, input);
  }
  request.options = &options;
  load_models(arguments.front(), task.entry, model, "predict", request);
  for (const ModelFile& file : request.models) {
    require_other_file(request.out, file.path);
  }
  return task.commands->predict(request);
}

}  // namespace fovea
