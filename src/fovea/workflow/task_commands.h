#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "fovea/data/study/findings.h"
#include "fovea/train/task.h"
#include "fovea/workflow/requests.h"

namespace fovea {

class TrainingSession;

enum class Command : std::uint8_t { train, check, eval, predict, score, import_weights, example };

/// A task as the command line sees it. One object serves one command: declare() binds its option
/// structs, the command line fills them, and then the matching function runs. Each Json result is
/// the object that `--json` prints.
class TaskCommands {
 public:
  virtual ~TaskCommands() = default;

  /// Declares the task's own options. For `train` those include `--model`, and `--augment`,
  /// `--folds` and `--group-column` where they apply.
  virtual void declare(Command command, OptionSet& options) = 0;

  /// Gives `samples` and `metrics` of the chosen model; see TrainingSession.
  virtual Json train(TrainingSession& session) = 0;
  virtual Audit check(const CheckRequest& request) = 0;
  virtual Json eval(const EvalRequest& request) = 0;
  virtual Json predict(const PredictRequest& request) = 0;
  virtual Json score(const Path& predictions, const Path& truth) = 0;
  virtual ModelFile import_weights(const ImportRequest& request) = 0;
  /// Writes a small synthetic data set into the empty `folder`, with a `recipe.toml` whose `data`
  /// key names it, so that `fovea train TASK --config recipe.toml` is enough.
  virtual Json example(const Path& folder, std::int64_t seed) = 0;
};

/// What `fovea bench` times: the trainer's real step, on the task's made-up training data.
struct Workload {
  std::string name;
  std::int64_t batch_size = 0;
  std::function<std::unique_ptr<Task>()> make_task;
};

/// A task's line in the task list.
struct TaskEntry {
  std::string name;
  /// For the help: what the task does, and what its DATA is.
  std::string summary;
  std::string data_help;
  std::function<std::unique_ptr<TaskCommands>()> make_commands;
  std::vector<Workload> workloads;
  /// Names that stand for a MODEL without a file.
  std::vector<std::string> builtin_models;
  /// Whether `predict` carries on in an output that exists, and so guards it itself.
  bool resumes_predictions = false;
};

}  // namespace fovea
