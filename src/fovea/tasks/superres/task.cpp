#include "fovea/tasks/superres/task.h"

#include <ATen/ATen.h>
#include <torch/utils.h>

#include "fovea/tasks/superres/bilateral.h"
#include "fovea/tasks/superres/model/inference.h"

namespace fovea::superres {
namespace {

at::Tensor for_network(const Picture& picture, const Network& network) {
  const double peak = picture.levels.peak;
  return match_channels(picture.values, network.architecture().channels, peak) *
         (network.range() / peak);
}

/// float64 [3].
at::Tensor score_tensor(const Score& score) {
  return at::tensor({score.psnr, score.ssim, score.is_exact ? 1.0 : 0.0}, at::kDouble);
}

Score score_in(const at::Tensor& values) {
  return {values[0].item<double>(), values[1].item<double>(), values[2].item<double>() != 0};
}

/// Each validation image's `high` at the first scale, in the network's range, for the loss.
class WholeImages : public Dataset {
 public:
  WholeImages(const Validation& validation, const Network& network)
      : validation_(validation), network_(network) {}

  std::int64_t size() const override { return std::ssize(validation_.frames); }

  Fields get(const Draw& draw) const override {
    const PageScoring& scoring = validation_.scoring;
    const Pair pair =
        scoring.pairs().scored(validation_.frames[draw.index], scoring.scales().front());
    Fields sample{{"high", for_network(pair.high, network_)}};
    if (pair.missing.defined()) {
      set_missing_field(sample, pair.missing);
    }
    return sample;
  }

 private:
  const Validation& validation_;
  const Network& network_;
};

bool holds_patches(const Batch& batch) { return batch.fields.has("low"); }

}  // namespace

SuperresTask::SuperresTask(std::shared_ptr<Network> network, std::shared_ptr<const Dataset> patches,
                           PatchObjective objective, ModelSpec spec,
                           std::optional<Validation> validation)
    : network_(std::move(network)),
      patches_(std::move(patches)),
      objective_(std::move(objective)),
      spec_(std::move(spec)),
      validation_(std::move(validation)) {
  if (validation_) {
    whole_images_ = std::make_unique<WholeImages>(*validation_, *network_);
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
  const auto& [scoring, frames, machine] = validation_.value();
  const Inference inference{
      .members = {{.network = network_}}, .machine = machine, .edge = scoring.pairs().edge()};
  const std::int64_t index = batch.draws.front().index;
  Fields outputs = {{"target", batch["high"]}};
  std::vector<at::Tensor> rows;
  rows.reserve(scoring.scales().size());
  for (const int scale : scoring.scales()) {
    const Pair pair = scoring.pairs().scored(frames[index], scale);
    const at::Tensor result = enlarge_pair(inference, pair, scale).sum(0);
    const auto [bicubic, is_new] = bicubic_scores_.try_emplace({index, scale});
    if (is_new) {
      bicubic->second = scoring.bicubic(frames[index], scale);
    }
    rows.push_back(at::stack({score_tensor(scoring.score(frames[index], scale, result)),
                              score_tensor(bicubic->second)}));
    if (!outputs.has("output")) {
      outputs.set(
          "output",
          for_network({result, pair.high.levels}, *network_).unsqueeze(0).to(machine.device));
    }
  }
  outputs.set("scores", at::stack(rows).unsqueeze(0));
  return outputs;
}

std::vector<LossTerm> SuperresTask::loss(const Fields& outputs, const Batch& batch) {
  const at::Tensor& target = outputs["target"];
  // Where there are no data the output counts as right, which leaves no error and no gradient.
  const at::Tensor output = batch.fields.has("missing")
                                ? at::where(batch["missing"], target, outputs["output"])
                                : outputs["output"];
  return loss_terms(objective_.loss, output, target,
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
  return repeated_permutations(key, patches_->size(),
                               objective_.steps_per_epoch * objective_.batch_size);
}

Fields SuperresTask::score_rows(const Fields& outputs, const Batch& /*batch*/) {
  return {{"scores", outputs["scores"]}};
}

Metrics SuperresTask::score(const Fields& rows) const {
  PageMeans means(validation_.value().scoring.scales());
  for (const at::Tensor& page : rows["scores"].unbind()) {
    std::vector<PageScore> scores;
    for (const at::Tensor& at_scale : page.unbind()) {
      scores.push_back({score_in(at_scale[0]), score_in(at_scale[1])});
    }
    means.add(0, scores);
  }
  return means.metrics(std::vector{1.0});
}

}  // namespace fovea::superres
