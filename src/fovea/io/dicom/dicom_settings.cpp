#include "fovea/io/dicom/dicom_settings.h"

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/files/checksum.h"

namespace fovea {
namespace {

constexpr DicomTag kModalityTag = 0x00080060;
constexpr DicomTag kPatientIdTag = 0x00100020;
constexpr DicomTag kBodyPartTag = 0x00180015;
constexpr DicomTag kSeriesUidTag = 0x0020000E;
constexpr DicomTag kInstanceNumberTag = 0x00200013;
constexpr DicomTag kPositionTag = 0x00200032;
constexpr DicomTag kDirectionsTag = 0x00200037;
constexpr DicomTag kSliceLocationTag = 0x00201041;
constexpr DicomTag kWindowCenterTag = 0x00281050;
constexpr DicomTag kWindowWidthTag = 0x00281051;
// Enhanced multi-frame files keep their settings in functional groups.
constexpr DicomTag kPositionGroupTag = 0x00209113;
constexpr DicomTag kDirectionsGroupTag = 0x00209116;
constexpr DicomTag kWindowGroupTag = 0x00289132;
constexpr DicomTag kSharedGroupsTag = 0x52009229;
constexpr DicomTag kFrameGroupsTag = 0x52009230;

std::optional<double> first_number(const std::vector<double>& values) {
  return values.empty() ? std::nullopt : std::optional(values.front());
}

std::optional<double> slice_position(const DicomDataSet& data, const FrameSettings& settings) {
  const std::vector<double> at = settings.numbers(0, kPositionGroupTag, kPositionTag);
  const std::vector<double> axes = settings.numbers(0, kDirectionsGroupTag, kDirectionsTag);
  if (at.size() == 3 && axes.size() == 6) {
    return at[0] * (axes[1] * axes[5] - axes[2] * axes[4]) +
           at[1] * (axes[2] * axes[3] - axes[0] * axes[5]) +
           at[2] * (axes[0] * axes[4] - axes[1] * axes[3]);
  }
  const std::optional<double> location = first_number(data.numbers(kSliceLocationTag));
  return location ? location : first_number(data.numbers(kInstanceNumberTag));
}

/// Cut where the code ends, so that a damaged length cannot draw in the fields after it.
std::string dicom_code(const DicomDataSet& data, DicomTag tag) {
  std::string code = data.text(tag).substr(0, 64);
  code.erase(std::ranges::find_if(code, [](char letter) { return letter < ' ' || letter > '~'; }),
             code.end());
  return code;
}

}  // namespace

FrameSettings::FrameSettings(const DicomDataSet& data)
    : data_(data), shared_(data.items(kSharedGroupsTag)), own_(data.items(kFrameGroupsTag)) {}

std::vector<double> FrameSettings::numbers(std::size_t frame, DicomTag group, DicomTag tag,
                                           std::string_view name) const {
  std::vector<DicomDataSet> places;
  if (frame < own_.size()) {
    places = own_[frame].items(group);
  }
  if (places.empty() && !shared_.empty()) {
    places = shared_.front().items(group);
  }
  const DicomDataSet& place = places.empty() ? data_ : places.front();
  std::vector<double> values = place.numbers(tag);
  if (values.empty() && !name.empty() && !place.text(tag).empty()) {
    throw InputError("damaged DICOM: {} is not a number", name);
  }
  return values;
}

std::string patient_hash(const std::string& id) {
  // Seeded with itself, as the plain checksum of a short text can be run backwards.
  return id.empty() ? "" : checksum_text(checksum(id, checksum(id)));
}

DicomInfo read_dicom_info(const DicomDataSet& data, const FrameSettings& settings) {
  DicomInfo info{.modality = dicom_code(data, kModalityTag),
                 .body_part = dicom_code(data, kBodyPartTag),
                 .patient = patient_hash(data.text(kPatientIdTag)),
                 .series = dicom_code(data, kSeriesUidTag),
                 .position = slice_position(data, settings)};
  const auto center = first_number(settings.numbers(0, kWindowGroupTag, kWindowCenterTag));
  const auto width = first_number(settings.numbers(0, kWindowGroupTag, kWindowWidthTag));
  if (center && width && *width > 0) {
    info.window_center = center;
    info.window_width = width;
  }
  return info;
}

}  // namespace fovea
