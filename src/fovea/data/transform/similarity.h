// Structural similarity (Wang et al., 2003 and 2004), with a Gaussian window of deviation 1.5.
// Images are [..., H, W] of a floating type on any device, with `peak` for white. Gradients flow.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>

namespace fovea {

inline constexpr std::int64_t kSsimWindow = 11;

/// Gaussian means over each window that lies wholly inside.
at::Tensor window_means(const at::Tensor& planes);
/// For each of those windows.
at::Tensor ssim_map(const at::Tensor& a, const at::Tensor& b, double peak);
/// For each plane. It takes as many of the five scales as hold a window, and their weights in
/// proportion.
at::Tensor multiscale_ssim(at::Tensor a, at::Tensor b, double peak);

}  // namespace fovea
