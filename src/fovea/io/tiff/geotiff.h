// GeoTIFF's fields, and GDAL's for the no-data value. All are of the file's current page.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fovea/io/image/image.h"
#include "fovea/io/tiff/tiff_page.h"

namespace fovea {

/// Of the upright image. What cannot be used is added to `passed_over`.
std::optional<MapPlace> read_map_place(const TiffFile& file, const StoredShape& shape,
                                       std::vector<std::string>& passed_over);
void write_map_place(const TiffFile& file, const MapPlace& place);

/// The stored number that means no data. Nothing if the samples cannot hold it.
std::optional<double> read_no_data_number(const TiffFile& file, const TiffSamples& samples,
                                          std::vector<std::string>& passed_over);
/// The decoded values that `number` stands for.
NoData decoded_no_data(double number, const TiffSamples& samples);
void write_no_data_number(const TiffFile& file, double number);

}  // namespace fovea
