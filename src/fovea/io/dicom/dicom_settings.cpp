#include "fovea/io/dicom/dicom_settings.h"

#include <algorithm>
#include <cmath>

#include "fovea/base/error.h"
#include "fovea/base/files/checksum.h"
#include "fovea/io/dicom/series/dicom_phase.h"

namespace fovea {
namespace {

constexpr DicomTag kImageTypeTag = 0x00080008;
constexpr DicomTag kModalityTag = 0x00080060;
constexpr DicomTag kFrameTypeTag = 0x00089007;
constexpr DicomTag kPatientIdTag = 0x00100020;
constexpr DicomTag kBodyPartTag = 0x00180015;
constexpr DicomTag kThicknessTag = 0x00180050;
constexpr DicomTag kSliceStepTag = 0x00180088;
constexpr DicomTag kSeriesUidTag = 0x0020000E;
constexpr DicomTag kInstanceNumberTag = 0x00200013;
constexpr DicomTag kPositionTag = 0x00200032;
constexpr DicomTag kDirectionsTag = 0x00200037;
constexpr DicomTag kSliceLocationTag = 0x00201041;
constexpr DicomTag kPixelSpacingTag = 0x00280030;
// Enhanced multi-frame files keep their settings in functional groups.
constexpr DicomTag kCtFrameTypeGroupTag = 0x00189329;
constexpr DicomTag kPositionGroupTag = 0x00209113;
constexpr DicomTag kDirectionsGroupTag = 0x00209116;
constexpr DicomTag kMeasuresGroupTag = 0x00289110;
constexpr DicomTag kSharedGroupsTag = 0x52009229;
constexpr DicomTag kFrameGroupsTag = 0x52009230;

/// Sums and products of lengths within these stay finite and above zero.
bool is_plausible_length(double millimetres) { return std::abs(millimetres) < 1e9; }
bool is_plausible_step(double millimetres) {
  return millimetres > 1e-9 && is_plausible_length(millimetres);
}

bool is_sound_plane(const SlicePlane& plane) {
  constexpr double kSlack = 0.05;
  return std::abs(length(plane[0]) - 1) < kSlack && std::abs(length(plane[1]) - 1) < kSlack &&
         std::abs(dot(plane[0], plane[1])) < kSlack;
}

std::optional<double> slice_position(const DicomDataSet& data, const SlicePose& pose) {
  if (pose.is_placed()) {
    return dot(*pose.corner, cross((*pose.plane)[0], (*pose.plane)[1]));
  }
  const std::optional<double> location = data.number(kSliceLocationTag);
  return location ? location : data.number(kInstanceNumberTag);
}

bool names_localizer(const std::string& type) {
  return type.find("LOCALIZER") != std::string::npos || type.find("SCOUT") != std::string::npos;
}

}  // namespace

FrameSettings::FrameSettings(const DicomDataSet& data)
    : data_(data), shared_(data.items(kSharedGroupsTag)), own_(data.items(kFrameGroupsTag)) {}

DicomDataSet FrameSettings::of(std::size_t frame, DicomTag group) const {
  std::vector<DicomDataSet> places;
  if (frame < own_.size()) {
    places = own_[frame].items(group);
  }
  if (places.empty() && !shared_.empty()) {
    places = shared_.front().items(group);
  }
  return places.empty() ? data_ : places.front();
}

Vector3 SlicePose::normal() const {
  const Vector3 across = cross((*plane)[0], (*plane)[1]);
  const double size = length(across);
  return {across[0] / size, across[1] / size, across[2] / size};
}

SlicePose read_slice_pose(const FrameSettings& settings, std::size_t frame) {
  SlicePose pose;
  const std::vector<double> axes = settings.of(frame, kDirectionsGroupTag).numbers(kDirectionsTag);
  if (axes.size() == 6) {
    const SlicePlane plane{{{axes[0], axes[1], axes[2]}, {axes[3], axes[4], axes[5]}}};
    pose.plane = is_sound_plane(plane) ? std::optional(plane) : std::nullopt;
  }
  const std::vector<double> corner = settings.of(frame, kPositionGroupTag).numbers(kPositionTag);
  if (corner.size() == 3 && std::ranges::all_of(corner, is_plausible_length)) {
    pose.corner = Vector3{corner[0], corner[1], corner[2]};
  }
  const DicomDataSet measures = settings.of(frame, kMeasuresGroupTag);
  // The header gives the step between rows first.
  const std::vector<double> spacing = measures.numbers(kPixelSpacingTag);
  if (spacing.size() == 2 && std::ranges::all_of(spacing, is_plausible_step)) {
    pose.spacing = std::array{spacing[1], spacing[0]};
  }
  for (const DicomTag tag : {kThicknessTag, kSliceStepTag}) {
    if (const double step = std::abs(measures.number(tag).value_or(0)); is_plausible_step(step)) {
      pose.depth = step;
    }
  }
  return pose;
}

bool has_frame_positions(const FrameSettings& settings, std::int64_t frames) {
  if (frames == 1 || settings.described_frames() == 0 ||
      !read_slice_pose(settings, 0).is_placed()) {
    return false;
  }
  if (settings.described_frames() != static_cast<std::size_t>(frames)) {
    throw InputError("damaged DICOM: the header declares {} frames, but describes {}", frames,
                     settings.described_frames());
  }
  return true;
}

std::string patient_hash(const std::string& id) {
  // Seeded with itself, as the plain checksum of a short text can be run backwards.
  return id.empty() ? "" : checksum_text(checksum(id, checksum(id)));
}

DicomInfo read_dicom_info(const FrameSettings& settings, std::size_t frame) {
  const DicomDataSet& data = settings.top();
  const SlicePose pose = read_slice_pose(settings, frame);
  return {.modality = data.code(kModalityTag),
          .body_part = data.code(kBodyPartTag),
          .patient = patient_hash(data.text(kPatientIdTag)),
          .series = data.code(kSeriesUidTag),
          .position = slice_position(data, pose),
          .plane = pose.is_placed() ? pose.plane : std::nullopt,
          .phase = read_phase(settings, frame),
          .is_localizer =
              names_localizer(data.text(kImageTypeTag)) ||
              names_localizer(settings.of(frame, kCtFrameTypeGroupTag).text(kFrameTypeTag))};
}

}  // namespace fovea
