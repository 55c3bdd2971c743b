#include "fovea/io/mask/mask.h"

#include <ATen/ATen.h>

#include "fovea/base/error.h"
#include "fovea/io/mask/dicom_mask.h"
#include "fovea/io/mask/mask_labels.h"

namespace fovea {

Mask read_mask(const Path& path, const std::optional<VoxelGrid>& scan) {
  if (is_dicom_mask(path)) {
    return read_dicom_mask(path, scan);
  }
  const Image image = read_image(path, {.as_labels = true});
  try {
    Mask mask = labels_of(image);
    if (scan) {
      mask = on_scan_grid(std::move(mask), *scan);
    }
    return mask;
  } catch (const InputError& error) {
    throw InputError("{}: {}", path.string(), error.what());
  }
}

void write_mask(const Path& path, const at::Tensor& labels, const ImageDescription& described,
                bool as_colours) {
  at::Tensor pixels = as_colours ? colours_of_labels(labels) : labels.unsqueeze(3);
  if (pixels.scalar_type() == at::kInt && pixels.min().item<int>() >= 0 &&
      pixels.max().item<int>() <= UINT16_MAX) {
    pixels = pixels.to(at::kUInt16);
  }
  write_image(path, {.pixels = pixels.contiguous(),
                     .described = {.place = described.place,
                                   .has_depth = described.has_depth,
                                   .time_points = described.time_points}});
}

}  // namespace fovea
