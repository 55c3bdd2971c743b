#pragma once

#include <map>
#include <optional>
#include <string>

#include "fovea/data/study/case.h"
#include "fovea/tasks/superres/data/picture.h"

namespace fovea::superres {

/// The range of the data that a model learned from, which holds for files of that type.
struct DataRange {
  at::ScalarType type = at::kByte;
  double peak = 255;

  bool operator==(const DataRange&) const = default;
};

/// From the keys `pixel_type` and `range`. Throws if they are absent or unsound.
DataRange data_range_from_json(const Json& object);

/// `--range`: empty for "auto". Throws InputError for anything but a positive number.
std::optional<double> parse_range(const std::string& text);

/// The declared range for each pixel type among some cases' files.
class Ranges {
 public:
  /// `given` holds for the deepest type among the files, and a model's range for the type that it
  /// learned from. Any other type gets power_of_two_range().
  Ranges(const Cases& cases, std::optional<double> given, const std::optional<DataRange>& model);

  Levels levels_of(const ImageFacts& file) const;
  DataRange deepest() const { return deepest_; }
  /// A warning for each type whose files go beyond their range.
  const Findings& findings() const { return findings_; }

 private:
  std::map<at::ScalarType, double> peaks_;
  DataRange deepest_;
  Findings findings_;
};

}  // namespace fovea::superres
