// What the readers of SEG and RTSTRUCT share. Failures are InputErrors with the cause but no path.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fovea/io/dicom/dicom_data_set.h"
#include "fovea/io/mask/mask.h"

namespace fovea {

inline constexpr std::int64_t kMaxDicomLabel = 65535;

/// A mask that starts empty. Where labels overlap, the smaller region stays, so that an outline of
/// the body hides no organ.
class LabelCanvas {
 public:
  /// `sizes` has each label that will be painted, with its size in any one unit.
  LabelCanvas(const VoxelGrid& grid, std::map<std::int64_t, double> sizes);

  /// Voxels are counted with the column fastest.
  void paint(std::int64_t voxel, std::int64_t label);
  /// Without names. It counts the overlaps in `passed_over`.
  Mask mask() const;

 private:
  Mask mask_;
  std::map<std::int64_t, double> sizes_;
  /// One of the two is set.
  std::uint8_t* narrow_ = nullptr;
  std::uint16_t* wide_ = nullptr;
  std::vector<bool> is_shared_;
  std::int64_t shared_ = 0;
};

/// Throws unless the scan says where it lies in the patient.
const Geometry& anatomical_geometry(const VoxelGrid& scan);

/// An element of `item` as UTF-8, by the character set of its file.
std::string dicom_name(const DicomFile& file, const DicomDataSet& item, DicomTag tag);

Mask read_dicom_segments(const DicomFile& file, const std::optional<VoxelGrid>& scan);
Mask read_dicom_contours(const DicomFile& file, const VoxelGrid& scan);

}  // namespace fovea
