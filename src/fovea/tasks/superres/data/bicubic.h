// MATLAB's antialiased bicubic `imresize`, with which the benchmarks' LR images were made.
// Height comes first. Integer data are rounded half up and clipped: after each pass in shrinking,
// as in those files, and once in enlarging, as for the published bicubic scores.
#pragma once

#include <cstdint>

#include "fovea/tasks/superres/data/picture.h"

namespace fovea::superres {

/// What lies outside the image: its mirror image, edge pixel included, or the edge pixel.
enum class Edge : std::uint8_t { mirror, clamp };

/// How far enlarging looks, in LR pixels.
inline constexpr std::int64_t kBicubicReach = 2;

/// `values`: float32 [C, H, W] on the CPU. They are first cut to a multiple of `scale`.
at::Tensor shrink_bicubic(const at::Tensor& values, int scale, const Levels& levels, Edge edge);
at::Tensor enlarge_bicubic(const at::Tensor& values, int scale, const Levels& levels, Edge edge);

}  // namespace fovea::superres
