#pragma once

#include "fovea/score/scorer.h"
#include "fovea/tasks/detect/model/detection_model.h"
#include "fovea/tasks/detect/scores/average_precision.h"
#include "fovea/tasks/detect/scores/coco_precision.h"
#include "fovea/tasks/detect/scores/count_errors.h"

namespace fovea::detect {

/// mAP by the procedures of DOTA's development kit and of COCO, and the error of counts.
class BoxScorer : public Scorer {
 public:
  struct Row {
    std::int64_t index = 0;
    Detections found;
    /// Those above their class's threshold.
    Detections sure;
  };

  BoxScorer(const Study& study, ScoringSettings settings)
      : study_(study), settings_(std::move(settings)) {}

  std::vector<MetricInfo> declared() const override;
  void add(std::int64_t index, const Fields& predicted) override;
  /// Matches boxes once, so that metrics() is one pass over the verdicts.
  void finish() override;
  Metrics metrics(std::span<const double> counts) const override;
  bool counts_towards(const std::string& metric, std::int64_t row) const override;
  Baseline baseline() const override;
  void describe(Json& result, const Resampling& resampling, Findings& findings) const override;

  const ScoringSettings& settings() const { return settings_; }
  const std::vector<Row>& rows() const { return rows_; }
  /// For each class. Its images are rows.
  const std::vector<ClassVerdicts>& judged() const { return judged_; }

 private:
  /// Equal scores rank in the study's order, however the cases came.
  std::vector<std::uint32_t> rows_in_order() const;

  const Study& study_;
  ScoringSettings settings_;
  std::vector<Row> rows_;
  std::vector<ClassVerdicts> judged_;
  CocoPrecision coco_;
  CountErrors counts_;
  BoxLimitTally limit_;
};

}  // namespace fovea::detect
