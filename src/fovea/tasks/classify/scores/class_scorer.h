#pragma once

#include <optional>
#include <vector>

#include "fovea/data/study/study.h"
#include "fovea/nn/ops/losses.h"
#include "fovea/score/scorer.h"
#include "fovea/tasks/classify/scores/clinical_scores.h"
#include "fovea/tasks/classify/scores/metrics.h"

namespace fovea::classify {

/// Scores predictions against the labels of a study whose cases have a Record.
class ClassScorer : public Scorer {
 public:
  /// `focus` is that of the training loss.
  ClassScorer(const Study& study, ScoreRules rules, nn::Focus focus = {})
      : study_(study), rules_(std::move(rules)), focus_(focus) {}

  std::vector<MetricInfo> declared() const override;
  void add(std::int64_t index, const Fields& predicted) override;
  void finish() override;
  Metrics metrics(std::span<const double> counts) const override;
  bool counts_towards(const std::string& metric, std::int64_t row) const override;
  std::optional<Ranking> ranking() const override;
  /// Every case gets the class frequencies of the scored cases as its probabilities.
  Baseline baseline() const override;
  /// `classes`, `positive`, `per_class`, `confusion` (a row per true class; of very many classes,
  /// `confused` lists the mistakes instead) and `patients`.
  void describe(Json& result, const Resampling& resampling, Findings& findings) const override;

  const Study& study() const { return study_; }
  const ScoreRules& rules() const { return rules_; }
  /// The case of each row.
  const Indices& indices() const { return indices_; }
  /// After finish().
  const Scored& scored() const { return scored_; }

 protected:
  /// One with these rules, of other rows than cases. `weights` [N] are those of the loss.
  ClassScorer of_rows(const Scored& scored, const at::Tensor& weights) const;

 private:
  void set_rows(const Scored& scored, const at::Tensor& weights);
  Json per_class_scores(Findings& findings) const;
  /// Null when no patient has two images.
  Json patient_scores(const Resampling& resampling) const;

  const Study& study_;
  ScoreRules rules_;
  nn::Focus focus_;
  Indices indices_;
  std::vector<double> added_;
  std::vector<double> added_thresholds_;
  Scored scored_;
  at::Tensor weights_;
  std::optional<RankedScores> ranked_;
  std::optional<ClinicalScores> clinical_;
  std::vector<double> losses_;
  /// What each row adds to the loss's denominator.
  std::vector<double> loss_counts_;
  /// Of the positive class, if there is one: 0, 1 or negative for unknown.
  std::vector<double> positive_truths_;
};

}  // namespace fovea::classify
