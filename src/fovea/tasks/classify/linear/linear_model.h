#pragma once

#include <functional>
#include <vector>

#include "fovea/tasks/classify/linear/link.h"

namespace fovea::classify {

struct LinearModel {
  /// A row for each output.
  std::vector<double> weights;
  std::vector<double> biases;

  /// float64 [outputs, inputs].
  at::Tensor matrix() const;
  /// Of inputs [..., F], in float64.
  at::Tensor logits(const at::Tensor& inputs) const;
};

void visit(LinearModel& model, const auto& field) {
  field("weights", model.weights);
  field("biases", model.biases);
}

/// Logistic or ridge regression, with the penalty that did best in cross-validation.
struct LinearFit {
  LinearModel model;
  LinearModel without_first_fold;
  /// [N, C]: each row's, from the model that did not see its fold.
  at::Tensor held_out_logits;
  /// On the squared weights, relative to the inputs' total variance.
  double penalty = 0;
};

/// `inputs` are [N, F], and are penalised alike. `folds` number the rows from 0, and there are at
/// least two. The result does not depend on the number of threads.
LinearFit fit_linear(const at::Tensor& inputs, const Labelled& labelled,
                     const std::vector<int>& folds);

/// Moves float64 `parameters` to the minimum of a smooth `objective` of the order of 1.
void minimise(const std::vector<at::Tensor>& parameters,
              const std::function<at::Tensor()>& objective);

}  // namespace fovea::classify
