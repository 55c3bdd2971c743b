// PSNR and SSIM as the super-resolution papers compute them.
// Images are float32 [C, H, W] on the CPU, of one shape, in units where white is `peak`.
// Pixels that are true in `missing`, bool [1, H, W], do not count, nor do SSIM windows with one.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <string>

namespace fovea::superres {

enum class Convention : std::uint8_t {
  /// Luma, without a border of `scale` pixels: Set5, Set14, B100 and Urban100.
  benchmark,
  /// Every channel, without a border of `scale` + 6 pixels: DIV2K and all other data.
  rgb,
};

std::string convention_name(Convention convention);

/// The shortest side of an image that has a PSNR, and of one that has an SSIM.
std::int64_t least_psnr_side(Convention convention, int scale);
std::int64_t least_ssim_side(int scale);

/// In dB; infinite for identical images. Throws InputError for an image that is too small.
double psnr(const at::Tensor& result, const at::Tensor& truth, double peak, int scale,
            Convention convention, const at::Tensor& missing = {});

/// On luma, or the mean over channels where there are not three, without a border of `scale`.
/// NaN for an image that is too small.
double ssim(const at::Tensor& result, const at::Tensor& truth, double peak, int scale,
            const at::Tensor& missing = {});

}  // namespace fovea::superres
