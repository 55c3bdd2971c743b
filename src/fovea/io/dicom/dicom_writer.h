#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <string>

#include "fovea/base/files/files.h"

namespace fovea {

/// The header of one axial slice of made-up CT.
struct CtSlice {
  std::string patient_id;
  /// Slices with the same patient and series number get the same series UID.
  std::int64_t series_number = 1;
  std::int64_t instance_number = 1;
  /// Along the patient's axis.
  double position_mm = 0;
  double pixel_spacing_mm = 0.5;
  double rescale_slope = 1;
  double rescale_intercept = -1024;
  double window_center = 40;
  double window_width = 80;
};

/// Writes an uncompressed CT Image file, marked as synthetic. `hounsfield`: [height, width] of any
/// real type, stored as the nearest signed 16-bit values. The same input gives the same bytes.
void write_ct_slice(const Path& path, const at::Tensor& hounsfield, const CtSlice& slice);

}  // namespace fovea
