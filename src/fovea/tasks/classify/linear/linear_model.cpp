#include "fovea/tasks/classify/linear/linear_model.h"

#include <ATen/ATen.h>
#include <torch/optim/lbfgs.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "fovea/data/batch/parallel.h"
#include "fovea/data/sample.h"

namespace fovea::classify {
namespace {

constexpr std::array kPenalties = {100.0, 30.0, 10.0, 3.0,  1.0,  0.5,  0.25,
                                   0.1,   0.03, 0.01, 3e-3, 1e-3, 1e-4, 1e-5};

/// A model of centred inputs with a total variance of 1, which each solve() refines.
class PenalisedFit {
 public:
  PenalisedFit(const at::Tensor& inputs, Labelled labelled)
      : labelled_(std::move(labelled)),
        centre_(inputs.mean(0)),
        scale_((inputs - centre_).square().mean(0).sum().sqrt().clamp_min(1e-12)),
        inputs_((inputs - centre_) / scale_),
        prior_(labelled_.prior()),
        weights_(at::zeros({prior_.size(0), inputs.size(1)}, at::kDouble)),
        shifts_(at::zeros_like(prior_)) {}

  void solve(double penalty) {
    // Next to nothing, unless these rows lack a class.
    constexpr double kBiasPenalty = 0.01;
    minimise({weights_, shifts_}, [&] {
      return (labelled_.loss(at::linear(inputs_, weights_, prior_ + shifts_)) +
              (((penalty * weights_.square().sum()) + (kBiasPenalty * shifts_.square().sum())) /
               2)) /
             inputs_.size(0);
    });
  }

  /// Of the inputs as they were given.
  LinearModel model() const {
    const at::Tensor weights = weights_ / scale_;
    return {values_of(weights), values_of(prior_ + shifts_ - weights.mv(centre_))};
  }

 private:
  Labelled labelled_;
  at::Tensor centre_;
  at::Tensor scale_;
  at::Tensor inputs_;
  at::Tensor prior_;
  at::Tensor weights_;
  at::Tensor shifts_;
};

}  // namespace

at::Tensor LinearModel::matrix() const {
  const std::int64_t outputs = std::ssize(biases);
  return at::tensor(weights, at::kDouble).reshape({outputs, std::ssize(weights) / outputs});
}

at::Tensor LinearModel::logits(const at::Tensor& inputs) const {
  return inputs.to(at::kDouble).matmul(matrix().t()) + at::tensor(biases, at::kDouble);
}

LinearFit fit_linear(const at::Tensor& inputs, const Labelled& labelled,
                     const std::vector<int>& folds) {
  const at::Tensor wide = inputs.to(at::kDouble);
  const at::Tensor fold_of = at::tensor(folds);
  const int count = std::ranges::max(folds) + 1;
  std::vector<std::optional<PenalisedFit>> fits(count);
  LinearFit best;
  double least = INFINITY;
  int rises = 0;
  // From strong to weak, so that each solution starts the next, until the loss has passed its
  // least.
  for (const double penalty : kPenalties) {
    at::Tensor logits = at::empty_like(labelled.targets);
    for_each_index(count, [&](std::int64_t fold) {
      const SingleThreaded repeatable;
      if (!fits[fold]) {
        const at::Tensor rest = fold_of.ne(fold).nonzero().flatten();
        fits[fold].emplace(wide.index_select(0, rest), labelled.rows(rest));
      }
      fits[fold]->solve(penalty);
    });
    const SingleThreaded repeatable;
    for (int fold = 0; fold < count; ++fold) {
      const at::Tensor own = fold_of.eq(fold).nonzero().flatten();
      logits.index_copy_(0, own, fits[fold].value().model().logits(wide.index_select(0, own)));
    }
    const auto loss = labelled.loss(logits).item<double>();
    if (loss < least || !best.held_out_logits.defined()) {
      best = {{}, fits.front().value().model(), logits, penalty};
      least = loss;
      rises = 0;
    } else if (++rises == 3) {
      break;
    }
  }
  const SingleThreaded repeatable;
  PenalisedFit whole(wide, labelled);
  whole.solve(best.penalty);
  best.model = whole.model();
  return best;
}

void minimise(const std::vector<at::Tensor>& parameters,
              const std::function<at::Tensor()>& objective) {
  const at::AutoGradMode with_grad(true);
  for (const at::Tensor& parameter : parameters) {
    parameter.requires_grad_(true);
  }
  torch::optim::LBFGS solver(parameters, torch::optim::LBFGSOptions()
                                             .max_iter(300)
                                             .history_size(10)
                                             .tolerance_grad(1e-7)
                                             .tolerance_change(1e-10)
                                             .line_search_fn("strong_wolfe"));
  solver.step([&] {
    solver.zero_grad();
    at::Tensor value = objective();
    value.backward();
    return value;
  });
  for (const at::Tensor& parameter : parameters) {
    parameter.requires_grad_(false);
  }
}

}  // namespace fovea::classify
