// Writes NIfTI, NRRD and MetaImage. read_image() reads them.
#pragma once

#include <string_view>

#include "fovea/io/image/image.h"

namespace fovea {

/// ".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha" or ".mhd", if the name ends so; else empty.
std::string_view volume_suffix(const Path& path);

/// In the format of the path's volume_suffix(). `pixels` are as Image's, or int32. Channels or time
/// points become the fourth axis. A detached header's voxels go into a `.raw` file of its name.
void write_volume(const Path& path, const at::Tensor& pixels, const ImageDescription& described);

}  // namespace fovea
