#include <cstdint>

#include "fovea/base/error.h"
#include "fovea/cli/commands.h"
#include "fovea/cli/model_argument.h"
#include "fovea/cli/task_choice.h"
#include "fovea/train/processes.h"
#include "fovea/workflow/commands.h"

namespace fovea {

Json predict_command(Invocation& call) {
  expect_processes();
  OptionSet options;
  Job job{.command = Command::predict, .options = &options};
  ModelOptions model;
  options.heading("Output");
  Output output(options, "PATH", "The file or folder to write");
  declare_reading_options(options, job.data);
  declare_options(options, model, job);
  const ChosenTask task(task_of_model(call, Command::predict, options), Command::predict, options);
  const std::vector<std::string> arguments = task.parse(call, options, 2, SIZE_MAX);

  require_new_output(output.path(), output.overwrites() || task.entry.resumes_predictions);
  const std::vector<Path> inputs(arguments.begin() + 1, arguments.end());
  for (const Path& input : inputs) {
    if (!std::filesystem::exists(input)) {
      throw InputError("{}: there is no such file or folder", input.string());
    }
    require_other_file(output.path(), input);
  }
  load_models(arguments.front(), task.entry, model, "predict", job);
  for (const ModelFile& file : job.models) {
    require_other_file(output.path(), file.path);
  }
  return predict_inputs(*task.kind, job, inputs,
                        {Purpose::prediction, output.path(), output.overwrites()});
}

}  // namespace fovea
