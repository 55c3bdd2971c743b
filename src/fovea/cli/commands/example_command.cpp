#include "fovea/base/error.h"
#include "fovea/base/files/output_folder.h"
#include "fovea/base/text/text.h"
#include "fovea/cli/commands.h"
#include "fovea/cli/task_choice.h"

namespace fovea {

Json example_command(Invocation& call) {
  std::int64_t seed = 0;
  OptionSet options;
  options.add("seed", seed, "The data follow from it").range(0, 9e15);
  const ChosenTask task(named_task(call, Command::example, options), Command::example, options);
  const Path folder = task.parse(call, options, 2, 2).back();
  OutputFolder output(folder, {.keeps_list = false});
  if (!is_free_folder(folder)) {
    throw InputError("{}: this already exists; choose a new or empty folder", folder.string());
  }

  Json result = task.kind->example(output.staging(), seed);
  output.commit();
  // The task has named its files by where it wrote them.
  const std::string detour = "/" + output.staging().filename().string();
  for (Json& value : result) {
    auto* text = value.get_ptr<std::string*>();
    while (text != nullptr && text->find(detour) != std::string::npos) {
      text->erase(text->find(detour), detour.size());
    }
  }
  if (!result.contains("next")) {
    result["next"] = fmt::format("fovea train {} --config {}", task.entry.name,
                                 shell_quoted((folder / "recipe.toml").string()));
  }
  return result;
}

}  // namespace fovea
