// The scores of single pages, and their means. Training, `eval` and `score` all use these.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "fovea/tasks/superres/data/pairs.h"
#include "fovea/tasks/superres/scores/quality.h"
#include "fovea/train/metrics.h"

namespace fovea::superres {

struct Score {
  /// An exact image counts as one with a single value off by one level, so it is finite.
  double psnr = kUndefined;
  /// NaN for an image that is too small.
  double ssim = kUndefined;
  bool is_exact = false;
};

/// One page at one scale.
struct PageScore {
  Score own;
  Score bicubic;
};

/// Scores the pages of a study.
class PageScoring {
 public:
  /// `channels` is what the run takes its images as; unset, it is natural_channels().
  PageScoring(Pairs pairs, std::vector<int> scales, Convention convention,
              std::optional<int> channels);

  const Pairs& pairs() const { return pairs_; }
  const std::vector<int>& scales() const { return scales_; }
  Convention convention() const { return convention_; }

  /// `result`: [C, H, W] in the units of the HR image, which is cut to its size. It is quantised
  /// first.
  Score score(const Frame& frame, int scale, const at::Tensor& result) const;
  Score bicubic(const Frame& frame, int scale) const;
  /// Of a prediction's page, at each scale.
  std::vector<PageScore> score_page(const Frame& frame, const Fields& predicted) const;

 private:
  Pairs pairs_;
  std::vector<int> scales_;
  Convention convention_;
  /// Grey images among RGB ones are scored as RGB, as the papers do for Set14.
  bool repeats_grey_;
  bool has_no_data_;
  /// Apart from the study's cache, which may be full, as each takes a pass over all pages.
  std::shared_ptr<SampleCache> gains_ = std::make_shared<SampleCache>(64);
};

/// The pair's LR image enlarged by bicubic, in the units of its HR image.
at::Tensor bicubic_of(const Pair& pair, int scale, Edge edge);

/// Means over pages, in which rows of pages can be counted any number of times.
class PageMeans {
 public:
  explicit PageMeans(std::vector<int> scales);

  /// `scores` has an entry for each scale.
  void add(std::int64_t row, const std::vector<PageScore>& scores);
  /// `psnr`, `ssim`, `bicubic_psnr` and `bicubic_ssim` are the first scale's. With several scales
  /// each is given again with its own, as in `psnr_x3`. A page that bicubic gets exactly right,
  /// such as a blank one, has no PSNR, unless all pages are so.
  Metrics metrics(std::span<const double> counts) const;

 private:
  struct Sums {
    double count = 0;
    double own = 0;
    double bicubic = 0;

    void add(const Sums& more, double times = 1);
  };

  struct ScaleSums {
    Sums psnr;
    Sums psnr_where_bicubic_is_exact;
    Sums ssim;
  };

  std::vector<int> scales_;
  /// By scale, and then by row.
  std::vector<std::vector<ScaleSums>> sums_;
  std::vector<bool> bicubic_errs_;
};

/// "_x3" among several scales.
std::string scale_ending(int scale);

/// An error if the HR image is too small to have a PSNR at one of the scales.
std::optional<Finding> too_small_to_score(const Case& listed, const std::vector<int>& scales,
                                          Convention convention);
/// A warning if it is too small to have an SSIM.
std::optional<Finding> too_small_for_ssim(const Case& listed, const std::vector<int>& scales);

}  // namespace fovea::superres
