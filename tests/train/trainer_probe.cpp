// trainer_probe START.safetensors CONFIG.toml...: trains the toy network once per file, from the
// weights and on the rows `x` and `y` of START, in order. Each run lands beside its file.
#include "../support/toy_task.h"
#include "fovea/base/options/config_file.h"
#include "fovea/train/run/weights.h"
#include "fovea/train/trainer.h"
#include "fovea/weights/safetensors.h"
#include "fovea/workflow/train/pytorch_state.h"

int main(int count, char** words) {  // NOLINT(bugprone-exception-escape)
  using namespace fovea;
  const StateDict start = read_safetensors(words[1]).tensors;
  for (int index = 2; index < count; ++index) {
    TrainSettings settings;
    Path carried;
    OptionSet options;
    declare_options(options, settings);
    options.add("carry-on", carried, "A PyTorch checkpoint");
    apply_config(words[index], options);

    ToyTask task(1, false);
    task.train = table_dataset(
        {{"x", start.at("x")}, {"y", start.at("y")}, {kWeightField, start.at("weight")}});
    task.val = nullptr;
    const WeightFile file =
        carried.empty() ? WeightFile{.weights = take_prefix(start, "net.")} : read_weights(carried);
    load_strict(task.network(), file.weights, "start");

    const RunFolder folder(Path(words[index]).replace_extension());
    Trainer trainer(task, settings, {}, &folder);
    trainer.hooks().choose_indices = [&](std::int64_t, Key) {
      std::vector<std::int64_t> order(task.train->size());
      std::iota(order.begin(), order.end(), 0);
      return order;
    };
    if (!carried.empty()) {
      trainer.carry_on(pytorch_finished_epochs(file).value_or(0),
                       pytorch_optimizer_state(file, task.network(), settings.optimizer, "file"));
    }
    trainer.fit();
  }
}
