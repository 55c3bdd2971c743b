#pragma once

#include <torch/nn/module.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "fovea/base/custom_task.h"
#include "fovea/data/dataset.h"
#include "fovea/train/metrics.h"
#include "fovea/weights/model_file.h"

namespace fovea {

/// One term of the loss: `factor * sum / denominator`, with the denominator from
/// Task::denominator(). Sums, unlike means, add up over the micro-batches of a batch.
struct LossTerm {
  std::string name;
  /// A scalar: the term summed over the samples given, each times its weight.
  at::Tensor sum;
  double factor = 1;
};

/// The metric that chooses the best epoch. Where it is undefined, the lowest loss does.
struct Goal {
  std::string metric = "loss";
  bool higher_is_better = false;
};

/// What the trainer needs to know about a problem. Only the first four functions are required.
class Task {
 public:
  virtual ~Task() = default;

  virtual torch::nn::Module& network() = 0;
  virtual const Dataset& training_data() const = 0;
  /// Runs under the chosen precision; network().is_training() tells the mode.
  virtual Fields forward(const Batch& batch) = 0;
  /// Floating-point `outputs` arrive as float32.
  virtual std::vector<LossTerm> loss(const Fields& outputs, const Batch& batch) = 0;

  /// What a term's sum is divided by, counted from the targets alone: samples, pixels, objects.
  /// It must add up over the micro-batches of a batch. A total of 0 divides by 1.
  virtual double denominator(const std::string& /*term*/, const Batch& batch) const {
    return static_cast<double>(batch.size());
  }
  /// Figures for the progress line and `train_<metric>`, each summed over the samples.
  virtual Metrics running_sums(const Fields& /*outputs*/, const Batch& /*batch*/) { return {}; }
  /// The same as scalar tensors, which a GPU need not be waited for. Give each figure in one way.
  virtual Fields running_totals(const Fields& /*outputs*/, const Batch& /*batch*/) { return {}; }
  /// True lets a GPU replay a training step as a CUDA graph, which is much quicker. Then forward(),
  /// loss() and running_totals() must do the same operations for all batches of the same shapes:
  /// they read no value back, upload nothing, draw nothing, and use neither the batch's draws nor
  /// Fields::on_host(). running_sums() must stay empty.
  virtual bool repeats_its_operations() const { return false; }

  /// Before the steps: work on the data that would otherwise hold up the first of them. It may be
  /// called again, and no result may depend on it.
  virtual void prepare_data() {}

  /// Null trains without validation.
  virtual const Dataset* validation_data() const { return nullptr; }
  /// Return 1 where samples differ in size.
  virtual std::int64_t validation_batch_size(std::int64_t training_size) const {
    return training_size;
  }
  virtual std::vector<LossTerm> validation_loss(const Fields& outputs, const Batch& batch) {
    return loss(outputs, batch);
  }
  /// What scoring needs of one batch, as small tensors. They are joined along their first axis
  /// over the whole set and passed to score().
  virtual Fields score_rows(const Fields& /*outputs*/, const Batch& /*batch*/) { return {}; }
  virtual Metrics score(const Fields& /*rows*/) const { return {}; }
  virtual Goal goal() const { return {}; }

  /// The indices of one epoch, in order; they may repeat. A shuffle of all by default.
  virtual std::vector<std::int64_t> epoch_order(std::int64_t /*epoch*/, Key key) const {
    return Random(key).permutation(training_data().size());
  }
  /// Changes a whole training batch before it is cut into micro-batches, as mixup does.
  virtual void prepare_batch(Batch& /*batch*/) {}
  /// Each of several processes loads only its `own` rows of a batch, and those named here: the
  /// ones that prepare_batch() or Dataset::collate() need for the same result. Loader threads
  /// call it.
  virtual std::vector<std::int64_t> companion_rows(const std::vector<Draw>& /*batch*/,
                                                   const std::vector<std::int64_t>& /*own*/) const {
    return {};
  }

  /// The metadata of the model files.
  virtual ModelInfo model_info() const { return {.task = kCustomTask}; }
  /// Tensors that model files hold beside the network's own.
  virtual StateDict constant_tensors() const { return {}; }
  /// A checksum for each file or table row that the data come from, so that a resumed run can
  /// say what has changed.
  virtual std::map<std::string, std::uint64_t> fingerprint() const { return {}; }
};

}  // namespace fovea
