#include "fovea/train/run/run_writer.h"

#include <ctime>
#include <utility>

#include "fovea/data/batch/parallel.h"
#include "fovea/train/run/pruning.h"
#include "fovea/train/run_folder.h"

namespace fovea {

RunWriter::RunWriter(Path folder, const Task& task, const Provenance& provenance)
    : folder_(std::move(folder)), task_(task), provenance_(provenance) {}

void RunWriter::open(std::int64_t last_step) {
  if (folder_.empty()) {
    return;
  }
  make_folder(checkpoint_folder(folder_));
  StepTable& steps = steps_.emplace(folder_ / "steps.csv", last_step);
  for (const StepEvent& event : std::exchange(early_steps_, {})) {
    steps.add(event);
  }
}

void RunWriter::add_step(const StepEvent& event) {
  if (writing_.valid() && writing_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
    wait();
  }
  if (steps_) {
    steps_->add(event);
  } else if (!folder_.empty()) {
    early_steps_.push_back(event);
  }
}

void RunWriter::queue_model(const std::string& name, const StateDict& weights) {
  if (folder_.empty()) {
    return;
  }
  StateDict all = task_.constant_tensors();
  put_prefix(all, "", weights);
  ModelInfo info = task_.model_info();
  // A task of the user's may have given its own.
  if (provenance_ != Provenance()) {
    info.provenance = provenance_;
  }
  queued_.emplace_back([path = folder_ / name, info = std::move(info), all = std::move(all)] {
    write_model(path, info, all);
  });
}

void RunWriter::queue_history(const std::vector<EpochRecord>& history) {
  queued_.emplace_back(
      [path = folder_ / "history.csv", history] { write_file(path, history_text(history)); });
}

void RunWriter::queue_checkpoint(std::int64_t step, Checkpoint checkpoint) {
  queued_.emplace_back([folder = folder_, step, content = std::move(checkpoint)] {
    // A checkpoint must not be on the disk before the rows that lead up to it.
    append_to_file(folder / "steps.csv", "", true);
    write_checkpoint(checkpoint_folder(folder), step, content);
  });
}

void RunWriter::queue_pruning() {
  queued_.emplace_back([folder = folder_] { prune_run(folder); });
}

void RunWriter::start() {
  if (!steps_) {
    if (folder_.empty()) {
      queued_.clear();
    }
    return;
  }
  std::vector<std::function<void()>> jobs = std::exchange(queued_, {});
  wait();
  steps_->flush();
  writing_ = std::async(std::launch::async, [pending = std::move(jobs)]() mutable {
    const SingleThreaded single_threaded;
    for (std::function<void()>& job : pending) {
      // Gives up the job's tensors as soon as they are written.
      std::exchange(job, nullptr)();
    }
    std::timespec used{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return static_cast<double>(used.tv_sec) + (1e-9 * static_cast<double>(used.tv_nsec));
  });
}

void RunWriter::wait() {
  if (writing_.valid()) {
    busy_seconds_ += writing_.get();
  }
}

}  // namespace fovea
