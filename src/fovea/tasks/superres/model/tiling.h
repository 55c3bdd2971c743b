#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <functional>
#include <vector>

namespace fovea::superres {

/// Something that enlarges an image: a network, an ensemble, bicubic.
struct Enlarger {
  int scale = 2;
  /// The LR pixels that a tile reads beyond those it keeps. Where this covers the reach, tiles
  /// equal a whole pass.
  std::int64_t overlap = 0;
  /// The most LR pixels that a tile keeps along a side.
  std::int64_t tile_size = 512;
  /// float32 [C, H, W] to [branches, C, scale H, scale W], on the CPU. The result is the sum over
  /// the branches.
  std::function<at::Tensor(const at::Tensor& low)> run;
};

/// A stretch of one axis, in LR pixels: [begin, end) is read, and [keep_begin, keep_end) kept.
struct Span {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::int64_t keep_begin = 0;
  std::int64_t keep_end = 0;
};

struct Tile {
  Span rows;
  Span columns;

  /// What is read of an LR image [..., H, W].
  at::Tensor source(const at::Tensor& low) const;
  /// What is kept of the enlarged source, and its place in the enlarged image.
  at::Tensor kept(const at::Tensor& enlarged, int scale) const;
  at::Tensor place(const at::Tensor& whole, int scale) const;
};

/// Tiles of about equal size whose kept parts cover the image once.
std::vector<Tile> plan_tiles(const Enlarger& enlarger, std::int64_t height, std::int64_t width);

/// Enlarger::run() on an image of any size, tile by tile.
at::Tensor enlarge_whole(const Enlarger& enlarger, const at::Tensor& low);

/// The mean over the 8 mirrored and transposed views, each undone on its output.
Enlarger with_self_ensemble(Enlarger enlarger);

/// EDSR's own tiling, in place of the grid: four corner tiles of half the image plus the overlap,
/// each chopped again from 160,000 pixels on. It takes the whole image at once.
Enlarger with_chop(Enlarger enlarger);

/// The mean of several enlargers of one scale. Those with fewer branches count as zero there.
Enlarger mean_of(const std::vector<Enlarger>& enlargers);

}  // namespace fovea::superres
