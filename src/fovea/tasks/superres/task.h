#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "fovea/tasks/superres/losses.h"
#include "fovea/tasks/superres/model/model_spec.h"
#include "fovea/tasks/superres/scores/scoring.h"
#include "fovea/train/machine.h"
#include "fovea/train/task.h"

namespace fovea::superres {

/// What a network with branches is compared with.
enum class BranchTarget : std::uint8_t {
  /// The newest branch with HR minus the sum S of the earlier ones.
  residual,
  /// The newest branch with bilateral(HR) - bilateral(S).
  bilateral,
  /// The sum of all with HR.
  sum,
};

struct PatchObjective {
  Loss loss;
  BranchTarget target = BranchTarget::residual;
  std::int64_t batch_size = 16;
  std::int64_t steps_per_epoch = 1000;
};

/// Whole images, scored at every scale.
struct Validation {
  PageScoring scoring;
  std::vector<Frame> frames;
  Machine machine;
};

class SuperresTask : public Task {
 public:
  /// `patches` gives `low` and `high` in the network's range.
  SuperresTask(std::shared_ptr<Network> network, std::shared_ptr<const Dataset> patches,
               PatchObjective objective, ModelSpec spec = {},
               std::optional<Validation> validation = {});

  torch::nn::Module& network() override { return *network_; }
  const Dataset& training_data() const override { return *patches_; }
  Fields forward(const Batch& batch) override;
  std::vector<LossTerm> loss(const Fields& outputs, const Batch& batch) override;
  double denominator(const std::string& term, const Batch& batch) const override;
  bool repeats_its_operations() const override { return true; }
  std::vector<std::int64_t> epoch_order(std::int64_t epoch, Key key) const override;

  const Dataset* validation_data() const override { return whole_images_.get(); }
  std::int64_t validation_batch_size(std::int64_t /*training_size*/) const override { return 1; }
  Fields score_rows(const Fields& outputs, const Batch& batch) override;
  Metrics score(const Fields& rows) const override;
  Goal goal() const override { return {.metric = "psnr", .higher_is_better = true}; }

  ModelInfo model_info() const override { return to_model_info(spec_); }

 private:
  /// Both give `output` and `target`, which the loss compares.
  Fields forward_patches(const Batch& batch) const;
  Fields forward_image(const Batch& batch);

  std::shared_ptr<Network> network_;
  std::shared_ptr<const Dataset> patches_;
  PatchObjective objective_;
  ModelSpec spec_;
  std::optional<Validation> validation_;
  std::unique_ptr<Dataset> whole_images_;
  /// By image and scale; they are the same in every epoch.
  std::map<std::pair<std::int64_t, int>, Score> bicubic_scores_;
};

}  // namespace fovea::superres
