#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fovea/data/study/image_audit.h"
#include "fovea/tasks/superres/data/picture.h"
#include "fovea/tasks/superres/model/model.h"

namespace fovea::superres {

/// `--range`: empty for "auto". Throws InputError for anything but a positive number.
std::optional<double> parse_range(const std::string& text);

/// The declared range for each pixel type in a set of files.
class Ranges {
 public:
  Ranges() = default;
  /// `given` holds for the deepest type among the files, and a model's range for the type that it
  /// learned from. Any other is 255 for 8 bits, the least 2^n - 1 that holds all 16-bit values,
  /// and the least 2^n that holds all floats.
  Ranges(const std::vector<ImageFacts>& files, std::optional<double> given,
         const std::optional<DataRange>& model);

  Levels levels_of(const ImageFacts& file) const;
  DataRange deepest() const { return deepest_; }
  /// Empty unless the files go beyond their range.
  const std::string& warning() const { return warning_; }

 private:
  std::map<at::ScalarType, double> peaks_;
  DataRange deepest_;
  std::string warning_;
};

}  // namespace fovea::superres
