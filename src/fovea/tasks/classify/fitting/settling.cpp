#include "fovea/tasks/classify/fitting/settling.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/log/log.h"
#include "fovea/data/study/counts.h"

namespace fovea::classify {
namespace {

/// The logits of cases that the weights behind them have not learnt from.
struct HeldOutLogits {
  Indices cases;
  at::Tensor of_network;
  at::Tensor of_image;
};

/// Weights that this run starts from may have seen some.
Indices new_to_weights(const Job& job, const Study& study, Indices cases) {
  std::erase_if(cases, [&](std::int64_t index) {
    return study[index].was_trained_on && !job.data.keep_leaks;
  });
  return cases;
}

HeldOutLogits network_logits(const Job& job, const Study& study, const ModelFile& model,
                             const Indices& cases) {
  if (cases.empty()) {
    return {};
  }
  const Classifier classifier = load_classifier(model, job.machine.device);
  std::vector<at::Tensor> whole;
  std::vector<at::Tensor> of_image;
  run_classifiers({classifier}, study, cases, {.machine = job.machine},
                  [&](std::int64_t, const std::vector<Outputs>& outputs) {
                    whole.push_back(outputs.front().values[0]);
                    of_image.push_back(outputs.front().of_image[0]);
                  });
  const Link link = classifier.spec->link();
  return {cases, logits_of_values(at::stack(whole), link),
          logits_of_values(at::stack(of_image), link)};
}

HeldOutLogits probe_logits(const LinearFit& fit, const InnerSplit& inner, const Indices& cases) {
  const at::Tensor logits = fit.held_out_logits.index_select(0, inner.rows_of(cases));
  return {cases, logits, logits};
}

bool is_usable(const HeldOutLogits& logits) {
  return !logits.cases.empty() && logits.of_network.isfinite().all().item<bool>();
}

/// After calibration, as a network that ranks better may well be too sure of itself.
bool is_better(const Study& study, const ModelSpec& spec, const HeldOutLogits& one,
               const HeldOutLogits& other) {
  if (!is_usable(one)) {
    return false;
  }
  const Labelled labelled = labelled_cases(study.cases, one.cases, spec, true);
  const auto loss_of = [&](const at::Tensor& logits) {
    return labelled.loss(fit_calibration(labelled, logits).logits(logits)).item<double>();
  };
  const double own = loss_of(one.of_network);
  const double theirs = loss_of(other.of_network);
  log_info(fmt::format("loss on {} inner validation cases: {:.4f} fine-tuned, {:.4f} frozen",
                       one.cases.size(), own / static_cast<double>(one.cases.size()),
                       theirs / static_cast<double>(one.cases.size())));
  return own < theirs;
}

at::Tensor held_out_table_effect(const Study& study, const FitPlan& plan, const Indices& cases) {
  const ModelSpec& spec = plan.spec;
  if (!spec.table_model || !spec.sums_logits()) {
    return {};
  }
  return table_effect(
      *spec.table_model,
      std::ranges::binary_search(plan.inner.cases, cases.front())
          ? plan.held_out_table_logits.index_select(0, plan.inner.rows_of(cases))
          : spec.table_model->linear.logits(encoded_cases(study.cases, cases, spec.table)));
}

std::vector<double> choose_thresholds(const ModelSpec& spec, const Labelled& labelled,
                                      const at::Tensor& logits) {
  const ThresholdRule rule(spec.scoring.threshold);
  const ScoreRules rules = spec.rules();
  const at::Tensor probabilities = values_of_logits(logits, labelled.link);
  const at::Tensor truths = at::where(labelled.weights > 0, labelled.targets, -1);
  std::vector<double> thresholds(rules.classes.size());
  for (std::int64_t label = 0; label < std::ssize(thresholds); ++label) {
    const std::int64_t called = rules.multi_label ? label : rules.positive.value_or(1);
    thresholds[label] =
        rule.choose(values_of(probabilities.select(1, called)), values_of(truths.select(1, called)))
            .value_or(rule.fixed());
  }
  return thresholds;
}

void calibrate(OperatingPoint& point, const Study& study, const FitPlan& plan,
               const TrainingOptions& options, const HeldOutLogits& logits) {
  const ModelSpec& spec = plan.spec;
  // Whoever weighs classes wants the calls moved, unless they ask for true probabilities.
  const Labelled labelled =
      labelled_cases(study.cases, logits.cases, spec, !options.asks_for_calibration());
  const at::Tensor effect = held_out_table_effect(study, plan, logits.cases);
  point.inner_cases = std::ssize(logits.cases);
  point.calibration = fit_calibration(labelled, logits.of_network, effect);
  if (!spec.table.columns.empty()) {
    point.image_alone = fit_calibration(labelled, logits.of_image);
  }
  if (spec.rules().takes_chosen_thresholds) {
    point.thresholds =
        choose_thresholds(spec, labelled, point.calibration->logits(logits.of_network, effect));
  }
}

}  // namespace

void settle(const Job& job, const Study& study, const FitPlan& plan, const TrainingOptions& options,
            Probe& probe, ModelFile& model) {
  OperatingPoint point{.method = options.method};
  const Indices held_out = new_to_weights(job, study, plan.inner.held_out);
  HeldOutLogits logits;
  if (options.method != "probe") {
    logits = network_logits(job, study, model, held_out);
  }
  if (options.method != "train") {
    const LinearFit frozen = probe.fit(job, study, plan);
    if (!is_better(study, plan.spec, logits, probe_logits(frozen, plan.inner, held_out))) {
      point = {.method = "probe", .penalty = frozen.penalty};
      model.weights = probe.weights_with(frozen.model);
      logits = probe_logits(frozen, plan.inner, new_to_weights(job, study, plan.inner.cases));
    }
  }
  // Alone, a probe's penalty has calibrated it already.
  if (is_usable(logits) &&
      (point.method != "probe" || options.asks_for_calibration() || plan.spec.sums_logits())) {
    calibrate(point, study, plan, options, logits);
  }
  model.info.operating_point = fields_to_json(point);
}

void require_cases_for_threshold(const Job& job, const Study& study, const FitPlan& plan,
                                 const TrainingOptions& options) {
  const ScoreRules rules = plan.spec.rules();
  if (!rules.takes_chosen_thresholds) {
    return;
  }
  const Indices cases = new_to_weights(
      job, study, options.method == "probe" ? plan.inner.cases : plan.inner.held_out);
  const std::vector<std::int64_t> counts = class_counts(study, cases);
  if (const auto absent = std::ranges::find(counts, 0); absent != counts.end()) {
    throw InputError(
        "--threshold {}: none of the {} inner validation cases is '{}', so no threshold can be "
        "chosen; give a probability{}",
        options.scoring.threshold, cases.size(), study.classes[absent - counts.begin()],
        job.start ? ". Cases that --init was trained on do not count" : "");
  }
}

Json describe_operating_point(const ModelSpec& spec) {
  const OperatingPoint& point = spec.point;
  Json described = {{"method", point.method}};
  if (point.penalty) {
    described["penalty"] = *point.penalty;
  }
  if (point.calibration) {
    described["inner_cases"] = point.inner_cases;
    described["image_weight"] = point.calibration->image_weight;
    if (spec.sums_logits()) {
      described["table_weight"] = point.calibration->table_weight;
    }
  }
  if (!point.thresholds.empty()) {
    described["threshold"] =
        spec.architecture.multi_label ? Json(point.thresholds) : Json(point.thresholds.front());
  }
  return described;
}

}  // namespace fovea::classify
