#include "fovea/io/image/mask.h"

#include <ATen/ATen.h>

namespace fovea {

Mask read_mask(const Path& path, const std::optional<VoxelGrid>& /*scan*/) {
  const Image image = read_image(path, {.as_labels = true});
  return {image.pixels.select(3, 0).contiguous(), image.described.place};
}

}  // namespace fovea
