#include "fovea/tasks/superres/scores/quality.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "fovea/base/error.h"
#include "fovea/data/transform/similarity.h"
#include "fovea/tasks/superres/data/picture.h"
#include "fovea/train/metrics.h"

namespace fovea::superres {
namespace {

/// Images are scored in bands of rows, so that the float64 copies stay small.
constexpr std::int64_t kScoredBandRows = 64;

std::int64_t psnr_border(Convention convention, int scale) {
  return convention == Convention::benchmark ? scale : scale + 6;
}

at::Tensor without_border(const at::Tensor& image, std::int64_t border) {
  return image.slice(1, border, image.size(1) - border).slice(2, border, image.size(2) - border);
}

at::Tensor band_of_rows(const at::Tensor& image, std::int64_t top, std::int64_t rows) {
  return image.slice(1, top, top + rows).to(at::kDouble).contiguous();
}

}  // namespace

std::string convention_name(Convention convention) {
  return convention == Convention::benchmark ? "benchmark" : "rgb";
}

std::int64_t least_psnr_side(Convention convention, int scale) {
  return 2 * psnr_border(convention, scale) + 1;
}

std::int64_t least_ssim_side(int scale) { return std::int64_t{2} * scale + kSsimWindow; }

double psnr(const at::Tensor& result, const at::Tensor& truth, double peak, int scale,
            Convention convention, const at::Tensor& missing) {
  const std::int64_t border = psnr_border(convention, scale);
  if (std::min(truth.size(1), truth.size(2)) < least_psnr_side(convention, scale)) {
    throw InputError("an image of {} x {} is too small to score: the border takes {} on each side",
                     truth.size(2), truth.size(1), border);
  }
  const at::Tensor a = without_border(result, border);
  const at::Tensor b = without_border(truth, border);
  double squares = 0;
  std::int64_t count = 0;
  for (std::int64_t top = 0; top < a.size(1); top += kScoredBandRows) {
    at::Tensor error =
        band_of_rows(a, top, kScoredBandRows) - band_of_rows(b, top, kScoredBandRows);
    if (convention == Convention::benchmark && error.size(0) == 3) {
      error = (65.738 * error[0] + 129.057 * error[1] + 25.064 * error[2]) / 256;
    }
    if (missing.defined()) {
      error = error.masked_select(
          band_of_rows(without_border(missing, border), top, kScoredBandRows).eq(0));
    }
    squares += error.square().sum().item<double>();
    count += error.numel();
  }
  return -10 * std::log10(squares / static_cast<double>(std::max<std::int64_t>(count, 1)) /
                          (peak * peak));
}

double ssim(const at::Tensor& result, const at::Tensor& truth, double peak, int scale,
            const at::Tensor& missing) {
  if (std::min(truth.size(1), truth.size(2)) < least_ssim_side(scale)) {
    return kUndefined;
  }
  const auto band = [&](const at::Tensor& image, std::int64_t top) {
    const at::Tensor rows =
        band_of_rows(without_border(image, scale), top, kScoredBandRows + kSsimWindow - 1);
    return rows.size(0) == 3 ? luma(rows, peak) : rows;
  };
  double sum = 0;
  std::int64_t count = 0;
  for (std::int64_t top = 0; top <= truth.size(1) - least_ssim_side(scale);
       top += kScoredBandRows) {
    at::Tensor map = ssim_map(band(result, top), band(truth, top), peak);
    if (missing.defined()) {
      map = map.masked_select(window_means(band(missing, top)).eq(0));
    }
    sum += map.sum().item<double>();
    count += map.numel();
  }
  return sum / static_cast<double>(count);
}

}  // namespace fovea::superres
