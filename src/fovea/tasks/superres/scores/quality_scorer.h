#pragma once

#include <utility>
#include <vector>

#include "fovea/score/scorer.h"
#include "fovea/tasks/superres/scores/scoring.h"

namespace fovea::superres {

/// PSNR and SSIM beside bicubic's. A row is a file, and the means are over all pages.
class QualityScorer : public Scorer {
 public:
  struct ScoredPage {
    Frame frame;
    /// For each scale.
    std::vector<PageScore> scores;
  };

  /// `keys` join every result.
  QualityScorer(PageScoring scoring, Json keys);

  std::vector<MetricInfo> declared() const override;
  void add(std::int64_t index, const Fields& predicted) override;
  Metrics metrics(std::span<const double> counts) const override;
  Baseline baseline() const override;
  void describe(Json& result, const Resampling& resampling, Findings& findings) const override;

  const std::vector<ScoredPage>& pages() const { return pages_; }

 private:
  PageScoring scoring_;
  Json keys_;
  PageMeans means_;
  /// At the first scale, where predictions come with their master's.
  std::optional<PageMeans> master_means_;
  std::int64_t rows_ = 0;
  std::vector<ScoredPage> pages_;
};

}  // namespace fovea::superres
