// Writes NIfTI, NRRD and MetaImage. read_image() reads them.
#pragma once

#include "fovea/io/image/image.h"
#include "fovea/io/image/image_names.h"

namespace fovea {

/// In the format of the path's volume_suffix(). `pixels` are as Image's, or int32. Channels or time
/// points become the fourth axis. A detached header's voxels go into a `.raw` file of its name.
void write_volume(const Path& path, const at::Tensor& pixels, const ImageDescription& described);

}  // namespace fovea
