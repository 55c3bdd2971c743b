// Images as the slices of scans, for `predict --features` and the series task.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fovea/base/recent_items.h"
#include "fovea/data/study/study.h"
#include "fovea/tasks/classify/data/reader.h"

namespace fovea {
class DicomImageFile;
}

namespace fovea::classify {

/// Where a slice lies, by its table's row and else by its DICOM header.
struct SlicePlace {
  /// Empty without a series. A table's has the patient too, as it may number each one's from 1.
  std::string series;
  std::optional<double> position;
};

SlicePlace place_of(const Case& slice, const std::optional<DicomInfo>& header);

struct StackedSlices {
  /// Each by rising position. Slices without a series are in none.
  std::vector<Indices> stacks;
  /// One for each series that was split.
  Findings findings;
};

/// By series, and within one by the headers' orientation and phase, unless a table places them.
StackedSlices stack_slices(const Study& study, const Indices& slices,
                           const std::function<SlicePlace(const Case&)>& place);

/// What follows a file's name for one of its frames: "[3]", or nothing.
std::string frame_mark(const std::optional<std::int64_t>& frame);

/// Case::content of the whole file, by which a slice model remembers it.
std::uint64_t whole_file_content(const Path& file);

/// Each frame of an enhanced DICOM file, a volume or a stack is an input of its own, whose image
/// has it as its `row`.
class SliceImageReader : public LabelledImageReader {
 public:
  using LabelledImageReader::LabelledImageReader;

  Listing list_inputs(const std::vector<Path>& inputs) override;
  Image decode(const Case& listed, const std::string& role,
               const ImageReadOptions& options) const override;

 private:
  using FileVersion = std::pair<Path, std::filesystem::file_time_type>;

  /// Opening a file costs as much as its frames are many.
  RecentItems<FileVersion, std::shared_ptr<const DicomImageFile>> open_files_{16};
  /// Other files are decoded whole.
  RecentItems<FileVersion, Image> volumes_{4};
};

}  // namespace fovea::classify
