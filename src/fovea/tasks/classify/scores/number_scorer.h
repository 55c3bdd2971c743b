#pragma once

#include <vector>

#include "fovea/data/study/study.h"
#include "fovea/report/material.h"
#include "fovea/score/scorer.h"

namespace fovea::classify {

/// The field of a prediction from a model that learnt a number: float64 [1], in that number's unit.
inline constexpr const char* kNumber = "number";

/// `mae`, `rmse`, `r2`, and the `bias` and limits of agreement of Bland and Altman (1986).
Metrics number_metrics(std::span<const double> predicted, std::span<const double> truths,
                       std::span<const double> counts);

class NumberScorer : public Scorer {
 public:
  explicit NumberScorer(const Study& study) : study_(study) {}

  std::vector<MetricInfo> declared() const override;
  void add(std::int64_t index, const Fields& predicted) override;
  Metrics metrics(std::span<const double> counts) const override;
  /// Every case gets the mean of the scored cases.
  Baseline baseline() const override;
  /// `target`, the number's name.
  void describe(Json& result, const Resampling& resampling, Findings& findings) const override;

  /// The predictions against the truth, and the Bland-Altman plot.
  Section charts() const;

 private:
  const Study& study_;
  std::vector<double> predicted_;
  std::vector<double> truths_;
};

}  // namespace fovea::classify
