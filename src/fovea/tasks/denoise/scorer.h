#pragma once

#include <optional>

#include "fovea/score/scorer.h"
#include "fovea/tasks/denoise/reader.h"

namespace fovea::denoise {

/// PSNR and SSIM against clean images. Without them, only the error at hidden pixels can be known.
/// The baseline is the Gaussian blur that scores best on each image.
class NoiseScorer : public MeanScorer {
 public:
  /// `axes` are the model's, where there is one.
  NoiseScorer(const Study& study, std::optional<double> range, int axes);

  std::vector<MetricInfo> declared() const override;
  void add(std::int64_t index, const Fields& predicted) override;
  void describe(Json& result, const Resampling& resampling, Findings& findings) const override;

  /// For each row: the deviation of its best blur, in pixels.
  const std::vector<double>& blurs() const { return blurs_; }

 private:
  void add_against_clean(std::int64_t index, const at::Tensor& pixels);
  void add_at_spots(std::int64_t index, const at::Tensor& guesses);

  const Study& study_;
  std::optional<double> range_;
  int axes_;
  bool has_clean_;
  std::vector<double> blurs_;
};

/// Whether its frames are the slices of one volume, and enough to denoise along.
bool is_deep_volume(const ImageFacts& facts);
/// Along the last `axes`.
at::Tensor blurred(at::Tensor values, double deviation, int axes);

}  // namespace fovea::denoise
