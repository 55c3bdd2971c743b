#include "fovea/tasks/superres/task.h"

#include <ATen/ATen.h>
#include <torch/utils.h>

#include "fovea/tasks/superres/bilateral.h"

namespace fovea::superres {
namespace {

/// Each validation image's `high` at the first scale, in the network's range, for the loss.
class WholeImages : public Dataset {
 public:
  WholeImages(Validation validation, double network_range)
      : validation_(std::move(validation)), network_range_(network_range) {}

  std::int64_t size() const override { return std::ssize(validation_.frames); }

  Fields get(const Draw& draw) const override {
    const Scoring& scoring = validation_.scoring;
    const Pair pair = validation_.images->pair(validation_.frames[draw.index],
                                               scoring.scales.front(), scoring.channels);
    return {{"high", pair.high.values * (network_range_ / pair.high.levels.peak)}};
  }

 private:
  Validation validation_;
  double network_range_;
};

bool holds_patches(const Batch& batch) { return batch.fields.has("low"); }

}  // namespace

SuperresTask::SuperresTask(std::shared_ptr<Network> network, std::shared_ptr<const Dataset> patches,
                           Objective objective, Validation validation)
    : network_(std::move(network)),
      patches_(std::move(patches)),
      objective_(std::move(objective)),
      validation_(std::move(validation)) {
  if (!validation_.frames.empty()) {
    whole_images_ = std::make_unique<WholeImages>(validation_, network_->range());
  }
}

Fields SuperresTask::forward(const Batch& batch) {
  return holds_patches(batch) ? forward_patches(batch) : forward_image(batch);
}

Fields SuperresTask::forward_patches(const Batch& batch) const {
  const at::Tensor& high = batch["high"];
  const auto scale = static_cast<int>(high.size(2) / batch["low"].size(2));
  const std::vector<at::Tensor> outputs = network_->forward(batch["low"], scale);
  if (outputs.size() == 1 || objective_.target == BranchTarget::sum) {
    return {{"output", sum_of_branches(outputs, outputs.size())}, {"target", high}};
  }
  const at::Tensor earlier = sum_of_branches(outputs, outputs.size() - 1);
  const double range = network_->range();
  return {{"output", outputs.back()},
          {"target", objective_.target == BranchTarget::bilateral
                         ? bilateral_filter(high, range) - bilateral_filter(earlier, range)
                         : high - earlier}};
}

Fields SuperresTask::forward_image(const Batch& batch) {
  const auto& [images, frames, scoring, machine] = validation_;
  const Inference inference{.models = {{.network = network_}}, .machine = machine};
  const std::int64_t index = batch.draws.front().index;
  Fields outputs = {{"target", batch["high"]}};
  std::vector<at::Tensor> rows;
  rows.reserve(scoring.scales.size());
  for (const int scale : scoring.scales) {
    const Pair pair = images->pair(frames[index], scale, scoring.channels);
    const at::Tensor result = enlarge_pair(inference, pair, scale).sum(0);
    const auto [bicubic, is_new] = bicubic_scores_.try_emplace({index, scale});
    if (is_new) {
      bicubic->second = bicubic_score(pair, scale, scoring.convention, images->edge());
    }
    rows.push_back(
        score_row(score_of(result, pair.high, scale, scoring.convention), bicubic->second));
    if (!outputs.has("output")) {
      const double gain = network_->range() / pair.high.levels.peak;
      outputs.set("output", (result * gain).unsqueeze(0).to(machine.device));
    }
  }
  outputs.set("scores", at::stack(rows).unsqueeze(0));
  return outputs;
}

std::vector<LossTerm> SuperresTask::loss(const Fields& outputs, const Batch& batch) {
  return loss_terms(objective_.loss, outputs["output"], outputs["target"],
                    holds_patches(batch) ? objective_.batch_size : 1);
}

double SuperresTask::denominator(const std::string& term, const Batch& batch) const {
  if (term != loss_name(LossKind::weighted_mse)) {
    return static_cast<double>(batch.size());
  }
  if (!holds_patches(batch) || network_->architecture().branches == 0 ||
      objective_.target == BranchTarget::sum) {
    return target_mass(objective_.loss, batch.fields.on_host("high"));
  }
  // A branch's target is known only once the earlier branches have run.
  const torch::NoGradGuard no_grad;
  const Batch on_device = batch.to(network_->parameters().front().device());
  return target_mass(objective_.loss, forward_patches(on_device)["target"]);
}

std::vector<std::int64_t> SuperresTask::epoch_order(std::int64_t /*epoch*/, Key key) const {
  const auto length = static_cast<std::size_t>(objective_.steps_per_epoch * objective_.batch_size);
  std::vector<std::int64_t> order;
  for (std::int64_t pass = 0; order.size() < length; ++pass) {
    const std::vector<std::int64_t> shuffled = Random(key.with(pass)).permutation(patches_->size());
    order.insert(order.end(), shuffled.begin(), shuffled.end());
  }
  order.resize(length);
  return order;
}

Fields SuperresTask::score_rows(const Fields& outputs, const Batch& /*batch*/) {
  return {{"scores", outputs["scores"]}};
}

Metrics SuperresTask::score(const Fields& rows) const {
  return mean_metrics(rows["scores"], validation_.scoring.scales);
}

ModelInfo SuperresTask::model_info() const {
  return to_model_info(
      {.architecture = network_->architecture(),
       .range = validation_.images ? validation_.images->ranges().deepest() : DataRange{},
       .network_range = network_->range()});
}

std::map<std::string, std::uint64_t> SuperresTask::fingerprint() const {
  return validation_.images ? validation_.images->fingerprint() : Task::fingerprint();
}

}  // namespace fovea::superres
