// The options of every command and of fit(), for scripts/python_functions.py.
#include <torch/library.h>

#include "fovea/cli/catalog.h"
#include "fovea/python/fit_options.h"

namespace fovea::python {
namespace {

Json described_options(const std::vector<OptionHelp>& options) {
  Json all = Json::array();
  for (const OptionHelp& option : options) {
    all.push_back({{"name", option.name},
                   {"help", option.help},
                   {"task", option.task},
                   {"type", option.type},
                   {"is_list", option.is_list},
                   {"choices", option.choices},
                   {"default", option.default_text}});
  }
  return all;
}

std::string declarations() {
  Json commands = Json::array();
  for (const CommandHelp& command : describe_commands()) {
    commands.push_back({{"name", command.entry.name},
                        {"arguments", command.entry.arguments},
                        {"summary", command.entry.summary},
                        {"options", described_options(command.options)},
                        {"task_defaults", described_options(command.task_defaults)}});
  }
  TrainOptions train;
  OptionSet options;
  declare_fit_options(options, train);
  std::vector<OptionHelp> of_fit = describe_options(options);
  std::erase_if(of_fit, [](const OptionHelp& option) { return !is_keyword_of_fit(option.name); });
  return json_text({{"commands", commands}, {"fit", described_options(of_fit)}});
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(fovea, library) {
  library.def("declarations",
              torch::dispatch(c10::DispatchKey::CompositeImplicitAutograd, declarations));
}

}  // namespace fovea::python
