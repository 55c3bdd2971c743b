#include "fovea/io/mask/mask.h"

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

}  // namespace fovea
