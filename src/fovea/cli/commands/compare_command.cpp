#include <algorithm>
#include <array>

#include "fovea/base/error.h"
#include "fovea/cli/commands.h"
#include "fovea/cli/scored_data.h"
#include "fovea/tasks/model_names.h"
#include "fovea/tasks/task_list.h"
#include "fovea/workflow/commands.h"
#include "fovea/workflow/train/run_config.h"

namespace fovea {
namespace {

/// A task's object serves one set of predictions, so each side reads the call for itself.
struct CallSide {
  CallSide() {
    declare_truth_options(options, job, truth);
    declare_resamples_option(options, job.scoring);
    declare_options(options, machine);
  }

  OptionSet options;
  Job job{.options = &options};
  TruthOptions truth;
  MachineSettings machine;
  std::unique_ptr<ChosenTask> task;
  Path run;

  Contender contender() const { return {*task->kind, job, run}; }
};

Json compare_file_arguments(Invocation& call) {
  std::array<CallSide, 2> sides;
  for (std::size_t place = 0; place < sides.size(); ++place) {
    CallSide& side = sides.at(place);
    side.job.command = Command::score;
    side.task = std::make_unique<ChosenTask>(named_task(call, Command::score, side.options),
                                             Command::score, side.options);
    const std::vector<std::string> arguments = side.task->parse(call, side.options, 4, 4);
    side.job.predictions = arguments[1 + place];
    side.job.data.data = arguments[3];
    side.options.suggest(side.machine.device, "cpu");
    side.job.machine = set_up_machine(side.machine);
  }
  const TruthOptions& truth = sides[0].truth;
  return compare_files(sides[0].contender(), sides[1].contender(),
                       truth.subset.empty() ? "auto" : truth.subset, truth.partial);
}

Json compare_run_arguments(Invocation& call) {
  CallSide plain;
  const std::vector<std::string> runs = call.parse(plain.options, 2, 2);
  std::array<CallSide, 2> sides;
  for (std::size_t place = 0; place < sides.size(); ++place) {
    CallSide& side = sides.at(place);
    side.run = runs[place];
    if (owning_run(side.run).empty()) {
      throw InputError(
          "{}: expected a run folder, as that holds the split; `fovea compare TASK A B TRUTH` "
          "takes predictions",
          side.run.string());
    }
    side.job.command = Command::eval;
    side.task =
        std::make_unique<ChosenTask>(task_of_model(runs[place]), Command::eval, side.options);
    if (side.task->entry.name != sides[0].task->entry.name) {
      throw InputError("{} is a run of {}, but {} is one of {}", runs[0], sides[0].task->entry.name,
                       runs[1], side.task->entry.name);
    }
    read_as_in_training(side.run, *side.task, side.job);
    side.task->parse(call, side.options, 2, 2);
    side.job.scoring.by.clear();
    side.job.models = read_models(runs[place], {}, side.task->entry);
    side.job.machine = for_scoring(set_up_machine(side.machine));
  }
  if (sides[0].truth.subset == "all" || sides[0].truth.subset == "train") {
    call.refuse("two runs are compared on --subset val or test");
  }
  return compare_runs(sides[0].contender(), sides[1].contender(), sides[0].truth.subset);
}

}  // namespace

Json compare_command(Invocation& call) {
  const std::string first = leading_argument(call, Command::score, CallSide().options);
  const bool is_task = std::ranges::count(all_tasks(), first, &TaskEntry::name) > 0;
  const bool is_run = !first.empty() && !call.wants_help() && std::filesystem::exists(first) &&
                      !(is_task && owning_run(first).empty());
  return is_run ? compare_run_arguments(call) : compare_file_arguments(call);
}

}  // namespace fovea
