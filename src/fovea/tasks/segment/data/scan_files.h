// Which files make up a scan: one, one for each channel, or a DICOM series.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fovea/data/study/case.h"
#include "fovea/data/transform/regions.h"
#include "fovea/io/dicom/series/dicom_series.h"

namespace fovea::segment {

inline constexpr const char* kMaskRole = "mask";

/// What every case of this task holds as its detail.
struct ScanDetail {
  std::optional<DicomVolume> series;
  /// Its path below a folder of outputs.
  Path output;

  /// From the mask's own values to those of the label set.
  std::map<std::int64_t, std::int64_t> recoding;
  /// Whether its objects are the connected regions of a mask of one value.
  bool is_numbered_by_regions = false;
  /// Of each class or object, after both.
  std::map<std::int64_t, RegionFacts> regions;
};

/// kMainImage for the first.
std::string channel_role(std::size_t file);
/// Of the case's images, in the order of their channels.
std::vector<std::string> channel_roles(const Case& scan);

/// A case for each file, named by its path from `folder`.
Cases scans_of_files(const std::vector<Path>& files, const Path& folder);
/// `a_0000` and `a_0001` become the channels of `a`. Empty unless all names are such, and count
/// from 0.
Cases with_channel_files_joined(const Cases& scans);
/// The slices of each DICOM series become one case, named after their folder.
Cases with_series_joined(Cases scans, Findings& findings);

/// Gives each series the SEG or RTSTRUCT among `masks` that was drawn on it.
void pair_dicom_masks(Cases& scans, const std::vector<Path>& masks);

/// A warning that lists `files`, unless there is none. `what` follows their number.
void note_left_out(Findings& findings, const std::vector<Path>& files, const std::string& what);

}  // namespace fovea::segment
