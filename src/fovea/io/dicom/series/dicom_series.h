// DICOM files as volumes. Failures are InputErrors that name the file or the folder.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/io/image/image.h"

namespace fovea {

struct DicomSlice {
  Path file;
  std::int64_t frame = 0;
};

/// Slices of one series, orientation and phase. They need not be a regular grid.
struct DicomVolume {
  /// By rising position along the normal.
  std::vector<DicomSlice> slices;
  /// Such as "MR series 4, echo 2".
  std::string name;
  std::string series_uid;
};

struct DicomListing {
  /// Those of two slices or more that are no localizers; or else the only image that there is.
  std::vector<DicomVolume> volumes;
  /// The rest, as in ImageDescription.
  std::vector<std::string> passed_over;
};

/// From the headers alone.
DicomListing list_dicom_volumes(const std::vector<Path>& files);

/// Refuses slices that are no regular grid or that differ in size, before it decodes any.
/// Messages about the whole volume start with `where`.
Image read_dicom_volume(const DicomVolume& volume, const Path& where,
                        const ImageReadOptions& options = {});

/// The one volume in and below a folder.
Image read_dicom_folder(const Path& folder, const ImageReadOptions& options);
ImageShape read_dicom_folder_shape(const Path& folder);

}  // namespace fovea
