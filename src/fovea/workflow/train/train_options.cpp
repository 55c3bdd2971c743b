#include "fovea/workflow/train/train_options.h"

#include "fovea/base/error.h"
#include "fovea/train/optim/schedule.h"

namespace fovea {

void declare_check_options(OptionSet& options, TrainOptions& train) {
  declare_options(options, train.data);

  options.heading("Starting weights");
  options
      .add("init", train.init.file,
           "A model, a run, or PyTorch or safetensors weights to start from")
      .placeholder("FILE");
  options.add("init-partial", train.init.partial, "Load what fits of --init, and list the rest");
  options.add("pretrained", train.init.pretrained,
              "Start the backbone from its published weights, fetched from Hugging Face");
  options.add("carry-on", train.init.carry_on,
              "Take the epoch and the optimiser's state from the PyTorch checkpoint in --init");
  options
      .add("finished-epochs", train.init.finished_epochs,
           "With --carry-on, the epochs that lie behind")
      .range(0, 1e9)
      .default_is("from the file");

  options.heading("Length");
  options
      .add("minutes", train.minutes,
           "The time for the whole command. It becomes --steps, which the run stores")
      .range(0.01, 1e6)
      .common();
  declare_options(options, train.settings);
  declare_options(options, train.scoring);
  declare_options(options, train.machine);
}

void declare_folder_options(OptionSet& options, TrainOptions& train) {
  options.heading("Run");
  options.add("out", train.out, "The run folder")
      .placeholder("RUN")
      .default_is("runs/TASK-TIME")
      .transient()
      .common();
  options
      .add("resume", train.resume, "Carry on if the folder holds this run, and start it otherwise")
      .transient();
  options.add("overwrite", train.overwrite, "Replace the run that the folder holds").transient();
}

void declare_options(OptionSet& options, TrainOptions& train) {
  declare_folder_options(options, train);
  declare_check_options(options, train);
  declare_options(options, train.processes);
}

void apply_task_defaults(OptionSet& options, const TaskKind& kind) {
  for (const TaskDefault& own : kind.defaults()) {
    Option* option = options.find(own.option);
    if (option == nullptr) {
      throw Error("a task has a default for --{}, which is no option", own.option);
    }
    if (!own.value.empty()) {
      option->assign({own.value}, "the default of --" + own.option);
      option->given = false;
    }
    option->default_is(own.text.empty() ? own.value : own.text);
  }
}

void require_consistent_options(const TrainOptions& train) {
  if (train.resume && train.overwrite) {
    throw InputError("--resume and --overwrite exclude each other");
  }
  if (train.init.file.empty() && (train.init.partial || train.init.carry_on)) {
    throw InputError("{} needs --init", train.init.partial ? "--init-partial" : "--carry-on");
  }
  if (train.init.partial && train.init.carry_on) {
    throw InputError("--init-partial starts a fresh optimiser, so it excludes --carry-on");
  }
  if (train.data.val_fraction + train.data.test_fraction >= 1) {
    throw InputError("--val-fraction and --test-fraction leave nothing to train on");
  }
  [[maybe_unused]] const Schedule known(train.settings.schedule);
  [[maybe_unused]] const bool is_possible = chooses_on_validation(train.settings);
}

}  // namespace fovea
