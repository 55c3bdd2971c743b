#pragma once

#include <optional>
#include <vector>

#include "fovea/score/scorer.h"
#include "fovea/tasks/segment/scores/case_score.h"

namespace fovea::segment {

/// Millimetres, with areas and volumes; or pixels, for a file that gives no size.
struct SizeUnit {
  SizeUnit(const ImageFacts& facts, bool may_be_physical = true);

  Spacing spacing = {1, 1, 1};
  /// A voxel's volume, or in an image its area.
  double voxel = 1;
  /// "mm3", "mm2", "voxels" or "pixels".
  std::string name;
};

class MaskScorer : public Scorer {
 public:
  MaskScorer(const Study& study, std::optional<double> tolerance);

  std::vector<MetricInfo> declared() const override;
  void add(std::int64_t index, const Fields& predicted) override;
  Metrics metrics(std::span<const double> counts) const override;
  bool counts_towards(const std::string& metric, std::int64_t row) const override;
  Baseline baseline() const override;
  void describe(Json& result, const Resampling& resampling, Findings& findings) const override;

  const std::vector<CaseScore>& cases() const { return cases_; }
  /// Pixels for all, unless every case gives its size.
  SizeUnit unit_of(std::int64_t index) const { return {study_[index].facts(), is_physical_}; }
  std::string class_name(std::int64_t value) const;

 private:
  const Study& study_;
  const LabelSet& labels_;
  bool is_physical_;
  std::optional<double> tolerance_;
  std::vector<CaseScore> cases_;
  std::vector<CaseScore> baseline_cases_;
};

}  // namespace fovea::segment
