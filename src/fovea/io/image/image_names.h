#pragma once

#include <string>
#include <string_view>

#include "fovea/base/files/files.h"

namespace fovea {

/// What read_image() reads, for messages.
inline constexpr std::string_view kImageFormatNames =
    "PNG, JPEG, TIFF, BMP, GIF, DICOM, NIfTI, NRRD or MetaImage";

/// Whether the suffix is one that images usually have, in any letter case.
bool has_image_suffix(const Path& path);
/// ".nii.gz" and ".ome.tif" go whole. Any other suffix stays, as it may be part of a name such as
/// "scan.2".
std::string without_image_suffix(const Path& path);

/// ".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha" or ".mhd", if the name ends so; else empty.
std::string volume_suffix(const Path& path);

/// Whether the suffix is that of a format whose every file is one whole image.
bool has_plain_image_suffix(const Path& path);

}  // namespace fovea
