#include "fovea/tasks/superres/model/enlarger.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/io/image/image.h"

namespace fovea::superres {
namespace {

constexpr std::int64_t kChopArea = 160'000;

at::Tensor run_chopped(const Enlarger& enlarger, const at::Tensor& low) {
  infer::Tiling corners{.scale = enlarger.scale};
  for (const std::int64_t length : low.sizes().slice(1)) {
    // An odd length leaves the second part one pixel more to keep, and one less of overlap.
    const std::int64_t side = std::max(length / 2 + enlarger.overlap, length - length / 2);
    corners.size.push_back(side);
    corners.overlap.push_back(side < length ? 2 * side - length : 0);
  }
  const auto area_of = [](const at::Tensor& image) { return image.size(1) * image.size(2); };
  const auto run_corner = [&](const at::Tensor& corner) {
    // With a wide overlap, corners stop shrinking before they are small.
    const bool again = area_of(corner) >= kChopArea && 4 * area_of(corner) <= 3 * area_of(low);
    return again ? run_chopped(enlarger, corner) : enlarger.run(corner);
  };
  return infer::tiled(run_corner, corners)(low);
}

}  // namespace

infer::Tiling Enlarger::tiling() const {
  const std::int64_t window = tile_size + 2 * overlap;
  return {.size = {window, window}, .overlap = {2 * overlap, 2 * overlap}, .scale = scale};
}

at::Tensor enlarge_whole(const Enlarger& enlarger, const at::Tensor& low) {
  return infer::tiled(enlarger.run, enlarger.tiling())(low);
}

Enlarger with_chop(Enlarger enlarger) {
  enlarger.run = [inner = enlarger](const at::Tensor& low) { return run_chopped(inner, low); };
  enlarger.tile_size = kMaxImageSide;
  return enlarger;
}

}  // namespace fovea::superres
