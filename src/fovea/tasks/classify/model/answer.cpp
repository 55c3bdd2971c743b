#include "fovea/tasks/classify/model/answer.h"

#include <ATen/ATen.h>

#include "fovea/tasks/classify/scores/number_scorer.h"

namespace fovea::classify {

namespace {

at::Tensor in_units_of_label(const ModelSpec& spec, const at::Tensor& values) {
  return spec.number ? (values * spec.number->standard_deviation) + spec.number->mean : values;
}

}  // namespace

const char* answer_field(const ModelSpec& spec) { return spec.number ? kNumber : kProbabilities; }

at::Tensor table_effect(const TableModel& model, const at::Tensor& logits) {
  return logits - at::tensor(model.prior, at::kDouble);
}

at::Tensor calibrated_answer(const ModelSpec& spec, const std::optional<Calibration>& calibration,
                             const at::Tensor& values, const at::Tensor& effect) {
  if (!calibration && !effect.defined()) {
    return in_units_of_label(spec, values);
  }
  const at::Tensor logits =
      calibration.value_or(Calibration()).logits(logits_of_values(values, spec.link()), effect);
  return in_units_of_label(spec, values_of_logits(logits, spec.link()));
}

at::Tensor thresholds_of(const ModelSpec& spec) {
  return spec.point.thresholds.empty()
             ? at::full({std::ssize(spec.classes)}, ThresholdRule(spec.scoring.threshold).fixed(),
                        at::kDouble)
             : at::tensor(spec.point.thresholds, at::kDouble);
}

Fields answer_of(const ModelSpec& spec, const Outputs& outputs, const Case& listed) {
  const auto calibrated = [&](const std::optional<Calibration>& calibration,
                              const at::Tensor& views, const at::Tensor& effect) {
    return calibrated_answer(spec, calibration, views.mean(0), effect);
  };
  Fields answer;
  at::Tensor effect;
  const OperatingPoint& point = spec.point;
  if (!spec.table.columns.empty() && !record_of(listed).features.empty()) {
    answer.set(kImageAlone, calibrated(point.image_alone, outputs.of_image, {}));
    answer.set(kWithoutTable, calibrated(point.calibration, outputs.of_image, {}));
    if (spec.table_model) {
      const at::Tensor logits = spec.table_model->linear.logits(spec.table.encode(listed));
      answer.set(kTableAlone, in_units_of_label(spec, values_of_logits(logits, spec.link())));
      effect = spec.sums_logits() ? table_effect(*spec.table_model, logits) : effect;
    }
  }
  answer.set(answer_field(spec), calibrated(point.calibration, outputs.values, effect));
  if (!spec.number) {
    answer.set(kThresholds, thresholds_of(spec));
  }
  return answer;
}

}  // namespace fovea::classify
