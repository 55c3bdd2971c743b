// What the report shows of a classifier. The series task shares it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "fovea/io/image/image.h"
#include "fovea/report/material.h"
#include "fovea/tasks/classify/scores/class_scorer.h"
#include "fovea/tasks/classify/scores/metrics.h"

namespace fovea::classify {

/// ROC, calibration and the confusion matrix; of two classes also the net benefit.
Section prediction_section(const Scored& scored, const ScoreRules& rules,
                           const Resampling& resampling);

struct Mistake {
  std::int64_t row = 0;
  /// The class that was called in error, or the label that was called or missed.
  std::int64_t label = 0;
  /// The probability that did not go to the truth.
  double error = 0;
  /// Its note says what went wrong. The caller adds the title and the pictures.
  Card card;
};

/// The most confident few, the worst first.
std::vector<Mistake> worst_mistakes(const Scored& scored, const ScoreRules& rules);

/// The image, and beside it `heat` from grad_cam() laid over it.
std::vector<Panel> heat_panels(const Image& image, const at::Tensor& heat,
                               const std::string& label);

/// The case's name, or only its end where a table gave an absolute path.
std::string shown_name(const Case& listed);

/// Adds prediction_section() and the worst mistakes. `explain` gives a mistake its title and its
/// pictures; it is passed the index of the case.
void add_report_sections(Material& material, const ClassScorer& scorer,
                         const std::function<void(Mistake&, std::int64_t index)>& explain);

}  // namespace fovea::classify
