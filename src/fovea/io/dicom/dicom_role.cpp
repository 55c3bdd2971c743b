#include "fovea/io/dicom/dicom_role.h"

#include <algorithm>
#include <array>

#include "fovea/io/dicom/dicom_frames.h"
#include "fovea/io/image/image_codecs.h"

namespace fovea {
namespace {

constexpr std::string_view kStandardUids = "1.2.840.10008.";
constexpr std::string_view kStorageUids = "1.2.840.10008.5.1.4.1.1.";

/// Whether the class is this one below kStorageUids, or one below that.
bool is_storage_class(const std::string& uid, std::string_view end) {
  return (uid + ".").starts_with(fmt::format("{}{}.", kStorageUids, end));
}

/// PS3.4 B.5: spectroscopy, waveforms, presentation states, raw data and registrations, value
/// maps, surface scans, eye measurements, reports, documents, and radiotherapy's plans and records.
bool is_class_without_image(const std::string& uid) {
  constexpr std::array kEnds{"4.2",   "9",     "11",    "66",    "67",   "68",
                             "78",    "80",    "88",    "104",   "131",  "481.4",
                             "481.5", "481.6", "481.7", "481.8", "481.9"};
  return uid == "1.2.840.10008.1.3.10" ||
         std::ranges::any_of(kEnds, [&](const char* end) { return is_storage_class(uid, end); });
}

/// An image that was cut short has an image's class, and ends before its size or has one.
bool never_had_pixels(const DicomFile& file) {
  const DicomDataSet& data = file.data();
  const std::string& uid = file.sop_class();
  constexpr DicomTag kHeightTag = 0x00280010;
  const bool is_index = data.has_any(0x00040000, 0x0004FFFF);
  const bool is_private = !uid.empty() && !uid.starts_with(kStandardUids);
  return is_index || is_class_without_image(uid) ||
         (data.find(kHeightTag) == nullptr &&
          (is_private || data.has_any(kHeightTag + 1, 0xFFFFFFFF)));
}

}  // namespace

DicomObject dicom_object(const DicomFile& file) {
  const std::string& uid = file.sop_class();
  if (is_storage_class(uid, "66.4") || is_storage_class(uid, "66.7")) {
    return DicomObject::segmentation;
  }
  if (is_storage_class(uid, "481.3")) {
    return DicomObject::structure_set;
  }
  return !has_dicom_pixels(file.data()) && never_had_pixels(file) ? DicomObject::without_image
                                                                  : DicomObject::image;
}

std::string counted_phrase(std::int64_t count, std::string what) {
  constexpr std::string_view kPlural = "(s)";
  what.replace(what.find(kPlural), kPlural.size(), count == 1 ? "" : "s");
  return fmt::format("{} {}", count, what);
}

bool has_dicom_content(const Path& path) {
  constexpr std::size_t kPreambleAndMark = 132;
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) &&
         starts_like_dicom(read_file_start(path, kPreambleAndMark));
}

ImageFileRole read_dicom_role(const Path& path) {
  const DicomObject object = dicom_object(DicomFile(path));
  return {.other_kind = object == DicomObject::image          ? ""
                        : object == DicomObject::segmentation ? "DICOM segmentations"
                                                              : "DICOM objects without an image"};
}

}  // namespace fovea
