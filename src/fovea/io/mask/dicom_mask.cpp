#include "fovea/io/mask/dicom_mask.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "fovea/io/dicom/dicom_role.h"
#include "fovea/io/image/pixel_canvas.h"
#include "fovea/io/mask/dicom_labels.h"
#include "fovea/io/unicode/unicode.h"

namespace fovea {
namespace {

constexpr DicomTag kCharacterSetTag = 0x00080005;

/// By how SpecificCharacterSet ends (PS3.3 C.12.1.1.2).
constexpr std::array<std::pair<std::string_view, const char*>, 19> kDicomEncodings{{
    {"IR 192", "UTF-8"},      {"IR 100", "ISO-8859-1"},   {"IR 101", "ISO-8859-2"},
    {"IR 109", "ISO-8859-3"}, {"IR 110", "ISO-8859-4"},   {"IR 144", "ISO-8859-5"},
    {"IR 127", "ISO-8859-6"}, {"IR 126", "ISO-8859-7"},   {"IR 138", "ISO-8859-8"},
    {"IR 148", "ISO-8859-9"}, {"IR 203", "ISO-8859-15"},  {"IR 166", "TIS-620"},
    {"IR 13", "Shift_JIS"},   {"IR 87", "ISO-2022-JP-2"}, {"IR 159", "ISO-2022-JP-2"},
    {"IR 149", "EUC-KR"},     {"IR 58", "GB18030"},       {"GB18030", "GB18030"},
    {"GBK", "GB18030"},
}};

/// An escape ends at the first letter or digit. All but Japanese have just one set to switch to.
std::string without_escapes(std::string_view bytes) {
  std::string text;
  bool in_escape = false;
  for (const char byte : bytes) {
    if (!in_escape && byte != '\x1b') {
      text += byte;
    }
    in_escape = byte == '\x1b' || (in_escape && byte < '0');
  }
  return text;
}

}  // namespace

LabelCanvas::LabelCanvas(const VoxelGrid& grid, std::map<std::int64_t, double> sizes)
    : sizes_(std::move(sizes)) {
  const bool is_wide = !sizes_.empty() && sizes_.rbegin()->first > 255;
  const PixelCanvas canvas({grid.frames, grid.height, grid.width, 1},
                           is_wide ? at::kUInt16 : at::kByte);
  mask_ = {.labels = canvas.image().pixels.squeeze(3), .place = grid.place};
  void* values = mask_.labels.data_ptr();
  std::memset(values, 0, mask_.labels.nbytes());
  if (is_wide) {
    wide_ = static_cast<std::uint16_t*>(values);
  } else {
    narrow_ = static_cast<std::uint8_t*>(values);
  }
}

void LabelCanvas::paint(std::int64_t voxel, std::int64_t label) {
  const std::int64_t earlier = wide_ != nullptr ? wide_[voxel] : narrow_[voxel];
  if (earlier != 0 && earlier != label) {
    if (is_shared_.empty()) {
      is_shared_.resize(mask_.labels.numel());
    }
    shared_ += is_shared_[voxel] ? 0 : 1;
    is_shared_[voxel] = true;
    if (std::pair(sizes_.at(earlier), label) < std::pair(sizes_.at(label), earlier)) {
      return;
    }
  }
  if (wide_ != nullptr) {
    wide_[voxel] = static_cast<std::uint16_t>(label);
  } else {
    narrow_[voxel] = static_cast<std::uint8_t>(label);
  }
}

Mask LabelCanvas::mask() const {
  Mask whole = mask_;
  if (shared_ > 0) {
    whole.passed_over.push_back(
        fmt::format("the larger region's label in {} voxels where regions overlap", shared_));
  }
  return whole;
}

const Geometry& anatomical_geometry(const VoxelGrid& scan) {
  const std::optional<Geometry>& geometry = scan.place.geometry;
  if (!geometry || !geometry->is_anatomical || !geometry->is_sound()) {
    throw InputError(
        "the mask is placed in the patient, but its scan is not; give the DICOM series that it "
        "was drawn on, or a volume with an orientation");
  }
  return *geometry;
}

std::string dicom_name(const DicomFile& file, const DicomDataSet& item, DicomTag tag) {
  std::string bytes = item.text(tag);
  const std::string declared = file.data().code(kCharacterSetTag);
  const auto* known = std::ranges::find_if(
      kDicomEncodings, [&](const auto& entry) { return declared.ends_with(entry.first); });
  const std::string encoding = known != kDicomEncodings.end() ? known->second
                               : is_utf8(bytes)               ? "UTF-8"
                                                              : "ISO-8859-1";
  const bool is_plain =
      std::ranges::all_of(bytes, [](char byte) { return byte >= ' ' && byte <= '~'; });
  if (is_plain || (encoding == "UTF-8" && is_utf8(bytes))) {
    return bytes;
  }
  const std::string stored = encoding.starts_with("ISO-2022") ? bytes : without_escapes(bytes);
  ConvertedText converted = convert_to_utf8(stored, encoding, "a region's name");
  return converted.is_whole ? std::move(converted.text)
                            : convert_to_utf8(bytes, "ISO-8859-1", "a region's name").text;
}

bool is_dicom_mask(const Path& path) {
  try {
    if (!has_dicom_content(path)) {
      return false;
    }
    const DicomObject object = dicom_object(DicomFile(path));
    return object == DicomObject::segmentation || object == DicomObject::structure_set;
  } catch (const InputError&) {
    return false;
  }
}

std::vector<std::string> series_under_dicom_mask(const Path& path) {
  constexpr DicomTag kSeriesUidTag = 0x0020000E;
  // The sequences that lead to them, in a SEG and in an RTSTRUCT.
  const std::vector<std::vector<DicomTag>> ways = {{0x00081115},
                                                   {0x30060010, 0x30060012, 0x30060014}};
  return naming_dicom_file(path, [&] {
    const DicomFile file(path);
    std::vector<std::string> series;
    for (const std::vector<DicomTag>& way : ways) {
      std::vector<DicomDataSet> sets = {file.data()};
      for (const DicomTag sequence : way) {
        for (const DicomDataSet& set : std::exchange(sets, {})) {
          std::ranges::move(set.items(sequence), std::back_inserter(sets));
        }
      }
      for (const DicomDataSet& set : sets) {
        series.push_back(set.code(kSeriesUidTag));
      }
    }
    return series;
  });
}

Mask read_dicom_mask(const Path& path, const std::optional<VoxelGrid>& scan) {
  return naming_dicom_file(path, [&] {
    const DicomFile file(path);
    if (dicom_object(file) != DicomObject::structure_set) {
      return read_dicom_segments(file, scan);
    }
    if (!scan) {
      throw InputError("an RTSTRUCT holds contours without a grid; give its scan, as with --scan");
    }
    return read_dicom_contours(file, *scan);
  });
}

}  // namespace fovea
