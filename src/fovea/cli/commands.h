#pragma once

#include <string>
#include <vector>

#include "fovea/base/json/json.h"
#include "fovea/cli/invocation.h"

namespace fovea {

struct CommandEntry {
  std::string name;
  std::string arguments;
  std::string summary;
  Json (*run)(Invocation&);
};

const std::vector<CommandEntry>& all_commands();

// Each parses its options, calls the library, and gives the result to print.

Json train_command(Invocation& call);
Json resume_command(Invocation& call);
Json eval_command(Invocation& call);
Json predict_command(Invocation& call);
Json score_command(Invocation& call);
Json compare_command(Invocation& call);
Json check_command(Invocation& call);
Json inspect_command(Invocation& call);
Json import_command(Invocation& call);
Json export_command(Invocation& call);
Json average_command(Invocation& call);
Json tile_command(Invocation& call);
Json report_command(Invocation& call);
Json bench_command(Invocation& call);
Json example_command(Invocation& call);
Json options_command(Invocation& call);
Json completion_command(Invocation& call);

}  // namespace fovea
