#pragma once

#include <cstdint>

#include "fovea/io/tiff/tiff_axes.h"
#include "fovea/io/tiff/tiff_page.h"

namespace fovea {

/// Decodes the current page, as describe_tiff_page() gave it. Strips and tiles that were never
/// written hold the stored number `empty`.
void decode_tiff_page(const TiffFile& file, const TiffPage& page, PlanePlace place, double empty,
                      PixelCanvas& canvas);

/// How many planes like the current page lie in a row from its first pixel. ImageJ gives only the
/// first a directory in a stack over 4 GB, where TIFF's offsets end.
std::int64_t count_planes_in_a_row(const TiffFile& file, const TiffPage& page);
void decode_planes_in_a_row(const Path& path, const TiffFile& file, const TiffPage& page,
                            const TiffAxes& axes, PixelCanvas& canvas);

}  // namespace fovea
