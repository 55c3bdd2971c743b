#include "fovea/tasks/classify/linear/calibration.h"

#include <ATen/ATen.h>

#include "fovea/data/batch/parallel.h"
#include "fovea/data/sample.h"
#include "fovea/tasks/classify/linear/linear_model.h"

namespace fovea::classify {

at::Tensor Calibration::logits(const at::Tensor& of_image, const at::Tensor& table_effect) const {
  at::Tensor sum = image_weight * of_image;
  sum = table_effect.defined() ? sum + (table_weight * table_effect) : sum;
  return intercepts.empty() ? sum : sum + at::tensor(intercepts, at::kDouble);
}

Calibration fit_calibration(const Labelled& labelled, const at::Tensor& of_image,
                            const at::Tensor& table_effect) {
  // Of the weights' logarithms. Cross-validation has scaled the table's model already, whereas a
  // network may be several times too sure of itself.
  constexpr double kImageDeviation = 1;
  constexpr double kTableDeviation = 0.25;
  const SingleThreaded repeatable;
  const at::Tensor prior = labelled.prior();
  const at::Tensor image = at::zeros({}, at::kDouble);
  const at::Tensor table = at::zeros({}, at::kDouble);
  const at::Tensor shifts = at::zeros_like(prior);
  const at::Tensor effect = table_effect.defined() ? table_effect : at::zeros_like(of_image);
  minimise({image, table, shifts}, [&] {
    const at::Tensor logits =
        (image.exp() * (of_image - prior)) + (table.exp() * effect) + prior + shifts;
    const at::Tensor doubt = (image / kImageDeviation).square() +
                             (table / kTableDeviation).square() + shifts.square().sum();
    return (labelled.loss(logits) + (doubt / 2)) / of_image.size(0);
  });
  return {image.exp().item<double>(), table.exp().item<double>(),
          values_of(((1 - image.exp()) * prior) + shifts)};
}

}  // namespace fovea::classify
