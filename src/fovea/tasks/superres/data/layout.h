// Finds the HR images of a data folder, and the LR images that belong to them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fovea/data/study/case.h"

namespace fovea::superres {

/// The role of a case's LR file. A scale without one is made by bicubic. The main image is HR.
std::string low_role(int scale);

/// Case::detail of a listed pair.
struct PairOrigin {
  /// Whether it has LR files that are not a published set's bicubic ones.
  bool is_measured = false;
};

/// `folder` is flat, holds `HR` beside `LR` or `LR_bicubic`, is DIV2K's, or has one of those in
/// each of `train`, `val` and `test`. `low_res`, if not empty, holds the LR images instead.
Listing list_pairs(const Path& folder, const Path& low_res, const std::vector<int>& scales);

bool is_div2k_folder(const Path& folder);
/// Whether it is one of the sets that papers score on luma.
bool is_benchmark_folder(const Path& folder);

/// The scale at which the first pair's files fit each other, if there are such files.
std::optional<int> scale_of_pairs(const Path& folder, const Path& low_res);

/// How the stem of a file that was made from an HR image may end: `x2`, `_x2`, `x2_<tag>` and
/// `_x2_<tag>` at scale 2.
std::vector<std::string> scale_marks(int scale, const std::string& tag);

/// The images whose names end in a number from `first` to `last`, as DIV2K's do.
struct NumberRange {
  std::int64_t first = 0;
  std::int64_t last = 0;

  bool holds(const Case& listed) const;
  bool holds_any(const Cases& cases) const;
};

/// "801-810", or one number. Empty text gives no range. Throws InputError, starting with `option`,
/// for other text, and for a range that holds none of `cases`.
std::optional<NumberRange> parse_number_range(const std::string& text, const std::string& option,
                                              const Cases& cases);

}  // namespace fovea::superres
