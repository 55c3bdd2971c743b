#include "fovea/tasks/classify/fitting/inner_split.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/data/study/counts.h"
#include "fovea/data/study/split/partition.h"

namespace fovea::classify {

at::Tensor InnerSplit::rows_of(const Indices& indices) const {
  return at::searchsorted(at::tensor(cases, at::kLong), at::tensor(indices, at::kLong));
}

InnerSplit inner_split(const Fit& fit, std::int64_t seed, bool carves) {
  constexpr std::size_t kInnerFolds = 5;
  const std::size_t groups = group_count(fit.study, fit.training);
  if (groups < 2) {
    throw InputError(
        "the training data are one group, but a table, a probe or a calibration needs several, to "
        "check itself on");
  }
  InnerSplit inner{fit.training, inner_folds(fit.study, fit.training,
                                             static_cast<int>(std::min(groups, kInnerFolds)),
                                             Key(seed).with("inner folds").with(fit.part))};
  // Without folds, the validation data give the headline.
  if (!carves && !fit.part.empty() && !fit.validation.empty()) {
    inner.learning = fit.training;
    inner.held_out = fit.validation;
    return inner;
  }
  for (std::size_t row = 0; row < inner.cases.size(); ++row) {
    (inner.folds[row] == 0 ? inner.held_out : inner.learning).push_back(inner.cases[row]);
  }
  return inner;
}

Labelled labelled_cases(const Cases& cases, const Indices& indices, const ModelSpec& spec,
                        bool is_weighted) {
  std::vector<at::Tensor> each;
  std::vector<double> of_samples;
  for (const std::int64_t index : indices) {
    each.push_back(spec.target(cases[index]));
    of_samples.push_back(is_weighted ? record_of(cases[index]).weight : 1);
  }
  const at::Tensor stacked = at::stack(each);
  const Link link = spec.link();
  const at::Tensor targets =
      (link == Link::softmax ? at::one_hot(stacked, spec.architecture.classes)
                             : stacked.reshape({std::ssize(indices), -1}))
          .to(at::kDouble);
  at::Tensor weights = at::tensor(of_samples, at::kDouble).unsqueeze(1).expand_as(targets);
  if (link == Link::identity) {
    return {link, targets, weights};
  }
  if (is_weighted) {
    const at::Tensor of_classes = at::tensor(spec.rules().weights, at::kDouble);
    weights = weights * (link == Link::softmax ? targets.mv(of_classes).unsqueeze(1) : of_classes);
  }
  return {link, targets.clamp_min(0), weights * targets.ge(0)};
}

at::Tensor encoded_cases(const Cases& cases, const Indices& indices, const TableEncoder& encoder) {
  std::vector<at::Tensor> rows(indices.size());
  std::ranges::transform(indices, rows.begin(),
                         [&](std::int64_t index) { return encoder.encode(cases[index]); });
  return at::stack(rows);
}

}  // namespace fovea::classify
