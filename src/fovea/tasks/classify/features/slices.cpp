#include "fovea/tasks/classify/features/slices.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "fovea/base/text/text.h"
#include "fovea/io/dicom/dicom_image_file.h"
#include "fovea/io/dicom/dicom_role.h"
#include "fovea/io/dicom/series/dicom_stacks.h"

namespace fovea::classify {
namespace {

/// Empty for any other image, and for one whose decoding will report a fault.
std::vector<std::int64_t> frames_as_slices(const Case& listed) {
  try {
    if (listed.fault || has_dicom_content(listed.file())) {
      return listed.fault ? std::vector<std::int64_t>()
                          : DicomImageFile(listed.file()).slice_order();
    }
    // Where a table has placed a file, its frames are those of one slice.
    const std::int64_t count =
        record_of(listed).position || std::filesystem::is_directory(listed.file())
            ? 0
            : read_image_shape(listed.file()).frames;
    std::vector<std::int64_t> frames(count > 1 ? count : 0);
    std::iota(frames.begin(), frames.end(), 0);
    return frames;
  } catch (const InputError&) {
    return {};
  }
}

Image slice_of(Image volume, std::int64_t frame, const Path& path) {
  if (frame >= volume.frames()) {
    throw InputError("{}: it has {} slices, and had more before", path.string(), volume.frames());
  }
  volume.pixels = volume.pixels.narrow(0, frame, 1).clone();
  volume.missing = volume.missing.defined() ? volume.missing.narrow(0, frame, 1) : volume.missing;
  volume.described.has_depth = false;
  volume.described.time_points = 1;
  return volume;
}

Finding split_series_finding(const Study& study, const Indices& members,
                             const std::vector<SliceStack>& stacks) {
  Finding finding{FindingKind::unsuited, Severity::warning};
  std::vector<std::string> parts;
  for (const SliceStack& stack : stacks) {
    const std::string& name = finding.files.emplace_back(study[members[stack.slices[0]]].name);
    parts.push_back(fmt::format("{} ({} of the slices, from {})",
                                stack.distinction.empty() ? "the scan" : stack.distinction,
                                stack.slices.size(), name));
  }
  finding.message = fmt::format(
      "one DICOM series holds {} stacks that differ in orientation or phase; they are set apart, "
      "each as a series of its own: {}",
      stacks.size(), join_first(parts, 6));
  return finding;
}

void add_series_stacks(const Study& study, const Indices& members, StackedSlices& stacked) {
  std::vector<DicomInfo> headers;
  for (const std::int64_t slice : members) {
    const std::optional<DicomInfo>& header = study[slice].facts().dicom;
    if (!header || record_of(study[slice]).position) {
      stacked.stacks.push_back(members);
      return;
    }
    headers.push_back({.position = header->position,
                       .plane = header->plane,
                       .phase = header->phase,
                       .is_localizer = header->is_localizer});
  }
  const std::vector<SliceStack> stacks = find_stacks(headers);
  for (const SliceStack& stack : stacks) {
    Indices& own = stacked.stacks.emplace_back();
    for (const std::size_t member : stack.slices) {
      own.push_back(members[member]);
    }
  }
  if (stacks.size() > 1) {
    stacked.findings.push_back(split_series_finding(study, members, stacks));
  }
}

}  // namespace

SlicePlace place_of(const Case& slice, const std::optional<DicomInfo>& header) {
  const Record& record = record_of(slice);
  const DicomInfo known = header.value_or(DicomInfo());
  return {record.series.empty() ? known.series : slice.patient + "\n" + record.series,
          record.position ? record.position : known.position};
}

StackedSlices stack_slices(const Study& study, const Indices& slices,
                           const std::function<SlicePlace(const Case&)>& place) {
  std::vector<Indices> series;
  std::vector<double> positions(study.cases.size());
  std::unordered_map<std::string, std::size_t> numbers;
  for (const std::int64_t slice : slices) {
    if (const SlicePlace own = place(study[slice]); !own.series.empty()) {
      positions[slice] = own.position.value_or(0);
      const auto [entry, is_new] = numbers.try_emplace(own.series, series.size());
      (is_new ? series.emplace_back() : series[entry->second]).push_back(slice);
    }
  }
  StackedSlices stacked;
  for (Indices& members : series) {
    std::ranges::stable_sort(members, {}, [&](std::int64_t slice) {
      return std::tie(positions[slice], study[slice].name);
    });
    add_series_stacks(study, members, stacked);
  }
  return stacked;
}

std::string frame_mark(const std::optional<std::int64_t>& frame) {
  return frame ? fmt::format("[{}]", *frame) : "";
}

std::uint64_t whole_file_content(const Path& file) { return pixel_digest(read_image(file)); }

Listing SliceImageReader::list_inputs(const std::vector<Path>& inputs) {
  Listing listing = LabelledImageReader::list_inputs(inputs);
  Cases files = std::exchange(listing.cases, {});
  for (Case& listed : files) {
    const std::vector<std::int64_t> frames = frames_as_slices(listed);
    const bool is_dicom = !frames.empty() && has_dicom_content(listed.file());
    for (const std::int64_t frame : frames) {
      Case& slice = listing.cases.emplace_back(listed);
      slice.name += frame_mark(frame);
      slice.images.at(kMainImage).row = frame;
      slice.as<Record>().position.reset();
      if (!is_dicom) {
        slice.as<Record>().series = listed.name;
        slice.as<Record>().position = static_cast<double>(frame);
      }
    }
    if (frames.empty()) {
      listing.cases.push_back(std::move(listed));
    }
  }
  return listing;
}

Image SliceImageReader::decode(const Case& listed, const std::string& role,
                               const ImageReadOptions& options) const {
  const ImageSource& source = listed.images.at(role);
  if (!source.row) {
    return LabelledImageReader::decode(listed, role, options);
  }
  std::error_code absent;
  const FileVersion version{source.path, std::filesystem::last_write_time(source.path, absent)};
  if (!has_dicom_content(source.path)) {
    return slice_of(
        volumes_.get(version, [=, path = source.path] { return read_image(path, options); }),
        *source.row, source.path);
  }
  return naming_dicom_file(source.path, [&] {
    const auto open = [path = source.path] { return std::make_shared<const DicomImageFile>(path); };
    return open_files_.get(version, open)->read_frame(*source.row);
  });
}

}  // namespace fovea::classify
