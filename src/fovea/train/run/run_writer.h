#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <optional>
#include <string>
#include <vector>

#include "fovea/train/run/checkpoint.h"
#include "fovea/train/run/run_tables.h"
#include "fovea/train/task.h"

namespace fovea {

/// Writes a run's files on a thread of its own, in the order given, while training goes on.
/// Tensors handed to it must not change afterwards. Until it is opened it writes nothing.
class RunWriter {
 public:
  /// With an empty `folder` it never writes.
  RunWriter(Path folder, const Task& task, const Provenance& provenance);

  /// Begins to use the folder, whose steps.csv is cut after `last_step`. What it was given earlier
  /// is written with the rest.
  void open(std::int64_t last_step);
  bool is_open() const { return steps_.has_value(); }
  /// Also throws if an earlier write has failed.
  void add_step(const StepEvent& event);

  void queue_model(const std::string& name, const StateDict& weights);
  void queue_history(const std::vector<EpochRecord>& history);
  void queue_checkpoint(std::int64_t step, Checkpoint checkpoint);
  /// For a run that has finished: see prune_run().
  void queue_pruning();
  /// Begins to write what is queued, once earlier writes are done.
  void start();
  /// Returns when all that was started is on the disk, and throws what went wrong.
  void wait();
  /// Processor time of the writes that have been waited for.
  double busy_seconds() const { return busy_seconds_; }

 private:
  Path folder_;
  const Task& task_;
  const Provenance& provenance_;
  std::optional<StepTable> steps_;
  std::vector<StepEvent> early_steps_;
  std::vector<std::function<void()>> queued_;
  std::future<double> writing_;
  double busy_seconds_ = 0;
};

}  // namespace fovea
