#include <cstdint>

#include "fovea/base/error.h"
#include "fovea/base/process_group.h"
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

  const bool may_exist = output.overwrites() || task.entry.resumes_predictions;
  require_new_output(output.path(), may_exist);
  const std::vector<Path> inputs(arguments.begin() + 1, arguments.end());
  for (const Path& input : inputs) {
    if (!std::filesystem::exists(input)) {
      throw InputError("{}: there is no such file or folder", input.string());
    }
    require_other_file(output.path(), input);
  }
  require_other_file(output.path(), call.config());
  for (const Option& option : options.all()) {
    for (const std::string& value : option.values()) {
      if (option.is_path() && option.name != "out" && !std::filesystem::is_directory(value)) {
        require_other_file(output.path(), value);
      }
    }
  }
  load_models(arguments.front(), task.entry, model, "predict", job);
  if (is_first_process()) {
    require_writable_output(output.path(), may_exist);
  }
  for (const ModelFile& file : job.models) {
    require_other_file(output.path(), file.path);
  }
  return predict_inputs(*task.kind, job, inputs,
                        {Purpose::prediction, output.path(), output.overwrites()});
}

}  // namespace fovea
