// Finds the volumes among DICOM files.
#include <algorithm>
#include <map>

#include "fovea/base/text/text.h"
#include "fovea/io/dicom/dicom_frames.h"
#include "fovea/io/dicom/dicom_role.h"
#include "fovea/io/dicom/dicom_settings.h"
#include "fovea/io/dicom/series/dicom_series.h"
#include "fovea/io/dicom/series/dicom_stacks.h"

namespace fovea {
namespace {

constexpr DicomTag kSeriesNumberTag = 0x00200011;

/// Side by side, one of each for every slice.
struct FoundSlices {
  std::vector<DicomSlice> sources;
  std::vector<DicomInfo> headers;
  std::vector<std::string> series_names;
  /// How many other files there are, by kind.
  std::map<std::string, std::int64_t> others;
};

void add_dicom_slices(const Path& path, FoundSlices& found) {
  const DicomFile file(path);
  if (const DicomObject object = dicom_object(file); object != DicomObject::image) {
    ++found.others[object == DicomObject::segmentation ? "DICOM segmentation(s)"
                                                       : "DICOM object(s) without an image"];
    return;
  }
  const std::int64_t frames = dicom_pixel_format(file.data()).frames;
  const FrameSettings settings(file.data());
  if (frames > 1 && !has_frame_positions(settings, frames)) {
    ++found.others["DICOM file(s) whose frames have no positions"];
    return;
  }
  const std::string number = file.data().code(kSeriesNumberTag);
  for (std::int64_t frame = 0; frame < frames; ++frame) {
    DicomInfo& header = found.headers.emplace_back(read_dicom_info(settings, frame));
    found.sources.push_back({path, frame});
    found.series_names.push_back(trim(
        fmt::format("{} series {}", header.modality, number.empty() ? header.series : number)));
    // Anonymisers have given one UID to the series of all patients.
    header.series += " " + header.patient;
  }
}

void add_listed_file(const Path& path, FoundSlices& found) {
  if (has_dicom_content(path)) {
    return add_dicom_slices(path, found);
  }
  // A volume without its first or last slice would look whole.
  const std::string suffix = lowercase(path.extension().string());
  if (suffix == ".dcm" || suffix == ".dicom" || suffix == ".ima") {
    throw InputError("found {}; expected DICOM. Restore the file, or remove it",
                     read_file_start(path, 1).empty() ? "an empty file" : "other content");
  }
  ++found.others["file(s) in another format"];
}

}  // namespace

DicomListing list_dicom_volumes(const std::vector<Path>& files) {
  FoundSlices found;
  for (const Path& path : files) {
    naming_dicom_file(path, [&] { add_listed_file(path, found); });
  }
  const auto images = std::ranges::count(found.headers, false, &DicomInfo::is_localizer);
  DicomListing listing;
  for (const SliceStack& stack : find_stacks(found.headers)) {
    const std::size_t first = stack.slices.front();
    const DicomInfo& header = found.headers[first];
    if (header.is_localizer) {
      found.others["localizer(s)"] += std::ssize(stack.slices);
    } else if (images > 1 && !header.plane) {
      found.others["image(s) without a position and an orientation"] += std::ssize(stack.slices);
    } else if (images > 1 && stack.slices.size() == 1) {
      ++found.others["single image(s) of another series, orientation or phase"];
    } else {
      DicomVolume& volume = listing.volumes.emplace_back();
      volume.name =
          found.series_names[first] + (stack.distinction.empty() ? "" : ", ") + stack.distinction;
      volume.series_uid = header.series.substr(0, header.series.rfind(' '));
      for (const std::size_t slice : stack.slices) {
        volume.slices.push_back(found.sources[slice]);
      }
    }
  }
  for (const auto& [kind, count] : found.others) {
    listing.passed_over.push_back(counted_phrase(count, kind));
  }
  return listing;
}

}  // namespace fovea
