// What a DICOM header says of each frame, besides how its pixels are stored.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "fovea/io/dicom/dicom_data_set.h"
#include "fovea/io/image/image.h"

namespace fovea {

/// Finds a setting where it holds for one frame: in its own groups, the shared ones, or the top.
class FrameSettings {
 public:
  explicit FrameSettings(const DicomDataSet& data);

  const DicomDataSet& top() const { return data_; }
  /// The data set with the settings of that functional group.
  DicomDataSet of(std::size_t frame, DicomTag group) const;
  /// How many frames have groups of their own.
  std::size_t described_frames() const { return own_.size(); }

 private:
  DicomDataSet data_;
  std::vector<DicomDataSet> shared_;
  std::vector<DicomDataSet> own_;
};

/// The directions of a row and of a column.
using SlicePlane = std::array<Vector3, 2>;

/// Where a frame lies, in millimetres to the left, posterior and superior.
struct SlicePose {
  std::optional<SlicePlane> plane;
  /// The centre of the first pixel.
  std::optional<Vector3> corner;
  /// From one column to the next, and from one row to the next.
  std::optional<std::array<double, 2>> spacing;
  /// The step that the header states, for a slice without neighbours.
  std::optional<double> depth;

  bool is_placed() const { return plane && corner; }
  /// Of unit length.
  Vector3 normal() const;
};

SlicePose read_slice_pose(const FrameSettings& settings, std::size_t frame);

/// Whether a file of several frames gives each its position. Throws InputError if it gives some
/// other number of positions.
bool has_frame_positions(const FrameSettings& settings, std::int64_t frames);

/// DicomInfo::patient of a PatientID.
std::string patient_hash(const std::string& id);

/// All but the display rules and `frame_positions`.
DicomInfo read_dicom_info(const FrameSettings& settings, std::size_t frame);

}  // namespace fovea
