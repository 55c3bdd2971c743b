#include "fovea/tasks/classify/fitting/probe.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/log/log.h"
#include "fovea/base/text/text.h"
#include "fovea/base/timer.h"
#include "fovea/train/run/weights.h"

namespace fovea::classify {

at::Tensor Probe::features_of(const Job& job, const Study& study, const FitPlan& plan) {
  if (!frozen_) {
    // What --init-partial leaves open is then the same in every start of the run.
    at::manual_seed(Key(job.seed).with("frozen weights").bits());
    frozen_ = std::make_shared<Network>(plan.spec.architecture);
    if (job.init.pretrained) {
      load_published_weights(*frozen_);
    }
    if (job.start) {
      load_starting_weights(job, start_, *frozen_);
    }
    frozen_->to(job.machine.device);
    frozen_->eval();
  }
  if (const std::string steps = plan.spec.images.fitted_text();
      std::exchange(prepared_as_, steps) != steps) {
    features_.clear();
  }
  Indices unseen = plan.inner.cases;
  std::erase_if(unseen, [&](std::int64_t index) { return features_.contains(index); });
  if (!unseen.empty()) {
    const Timer timer;
    run_classifiers({{std::make_shared<const ModelSpec>(plan.spec), frozen_}}, study, unseen,
                    {.machine = job.machine},
                    [&](std::int64_t index, const std::vector<Outputs>& outputs) {
                      features_[index] = outputs.front().features[0].clone();
                    });
    log_info(fmt::format("frozen features of {} images in {}", unseen.size(),
                         format_duration(timer.seconds())));
  }
  std::vector<at::Tensor> rows;
  rows.reserve(plan.inner.cases.size());
  for (const std::int64_t index : plan.inner.cases) {
    rows.push_back(features_.at(index));
  }
  return at::stack(rows);
}

LinearFit Probe::fit(const Job& job, const Study& study, const FitPlan& plan) {
  const at::Tensor features = features_of(job, study, plan);
  if (!features.isfinite().all().item<bool>()) {
    throw InputError(
        "the starting weights give features that are not finite, so nothing can be fitted to them");
  }
  return fit_linear(features, labelled_cases(study.cases, plan.inner.cases, plan.spec, true),
                    plan.inner.folds);
}

StateDict Probe::weights_with(const LinearModel& head) const {
  StateDict weights = copy_to_cpu(state_of(*frozen_));
  weights.at(frozen_->head_name() + ".weight").copy_(head.matrix());
  weights.at(frozen_->head_name() + ".bias").copy_(at::tensor(head.biases, at::kDouble));
  return weights;
}

}  // namespace fovea::classify
