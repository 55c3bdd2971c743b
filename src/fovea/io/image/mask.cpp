#include "fovea/io/image/mask.h"

#include <ATen/ATen.h>

#include "fovea/io/dicom/dicom_mask.h"

namespace fovea {

Mask read_mask(const Path& path, const std::optional<VoxelGrid>& scan) {
  if (is_dicom_mask(path)) {
    return read_dicom_mask(path, scan);
  }
  const Image image = read_image(path, {.as_labels = true});
  return {image.pixels.select(3, 0).contiguous(), image.described.place};
}

}  // namespace fovea
