#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "fovea/io/dicom/dicom_data_set.h"
#include "fovea/io/image/image.h"

namespace fovea {

/// Finds a setting where it holds for one frame: in its own groups, the shared ones, or the top.
class FrameSettings {
 public:
  explicit FrameSettings(const DicomDataSet& data);

  /// Throws if the setting is there but is not a number, when `name` is given for the message.
  std::vector<double> numbers(std::size_t frame, DicomTag group, DicomTag tag,
                              std::string_view name = "") const;

 private:
  const DicomDataSet& data_;
  std::vector<DicomDataSet> shared_;
  std::vector<DicomDataSet> own_;
};

/// DicomInfo::patient of a PatientID.
std::string patient_hash(const std::string& id);

/// All but `inverted`, which the pixel format gives.
DicomInfo read_dicom_info(const DicomDataSet& data, const FrameSettings& settings);

}  // namespace fovea
