#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/tasks/superres/data/image_set.h"
#include "fovea/tasks/superres/model/inference.h"
#include "fovea/tasks/superres/scores/quality.h"
#include "fovea/train/metrics.h"

namespace fovea::superres {

struct Scoring {
  std::vector<int> scales = {2};
  Convention convention = Convention::rgb;
  std::int64_t channels = 3;
};

/// `--psnr`: "benchmark", "rgb" or "auto".
Convention choose_convention(const std::string& name, bool is_benchmark_set);

struct Score {
  double psnr = kUndefined;
  double ssim = kUndefined;
};

/// Quantises `result`, [C, H, W] in the units of `truth`, and scores it.
Score score_of(const at::Tensor& result, const Picture& truth, int scale, Convention convention);
Score bicubic_score(const Pair& pair, int scale, Convention convention, Edge edge);

/// The pair's LR image enlarged: [branches, C, H, W] in the units of its HR image.
at::Tensor enlarge_pair(const Inference& inference, const Pair& pair, int scale);

/// float64 [4]: PSNR, SSIM, and bicubic's two.
at::Tensor score_row(const Score& result, const Score& bicubic);

/// rows: [images, scales, 4]. `psnr`, `ssim`, `bicubic_psnr` and `bicubic_ssim` are the first
/// scale's means. With several scales each is given again with its own, as in `psnr_x3`.
Metrics mean_metrics(const at::Tensor& rows, const std::vector<int>& scales);

/// The shortest side of an HR image once it is cut to a multiple of the scale.
std::int64_t scored_side(const ImageFacts& high, int scale);

/// An error for each source too small to have a PSNR, and a warning for each without an SSIM.
std::vector<Finding> size_findings(const ImageSet& images, const std::vector<std::int64_t>& sources,
                                   const Scoring& scoring);

/// Adds `convention`, `range` and `scales` to a result, and logs what they mean.
Json with_convention(Json result, const Scoring& scoring, const Ranges& ranges);
std::string describe(const Scoring& scoring, const Ranges& ranges);

/// `samples`, `metrics` and the convention.
Json scores_result(const at::Tensor& rows, const Scoring& scoring, const Ranges& ranges);

}  // namespace fovea::superres
