#pragma once

#include <cstdint>
#include <vector>

#include "fovea/infer/tiling.h"

namespace fovea::superres {

/// Something that enlarges an image: a network, an ensemble, bicubic.
struct Enlarger {
  int scale = 2;
  /// The LR pixels that a tile reads beyond those it keeps. Where this covers the reach, tiles
  /// equal a whole pass.
  std::int64_t overlap = 0;
  /// The LR pixels that a tile keeps along a side, unless it lies at the image's edge.
  std::int64_t tile_size = 512;
  /// float32 [C, H, W] to [branches, C, scale H, scale W], on the CPU. The result is the sum over
  /// the branches.
  infer::DenseModel run;

  infer::Tiling tiling() const;
};

/// Enlarger::run() on an image of any size, tile by tile.
at::Tensor enlarge_whole(const Enlarger& enlarger, const at::Tensor& low);

/// EDSR's own tiling, in place of the grid: four corner tiles of half the image plus the overlap,
/// each chopped again from 160,000 pixels on. It takes the whole image at once.
Enlarger with_chop(Enlarger enlarger);

}  // namespace fovea::superres
