// Finds the HR images of a data folder, and the LR images that belong to them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fovea/data/study/findings.h"
#include "fovea/data/study/split/split.h"

namespace fovea::superres {

struct PairFiles {
  /// The HR file's path below its folder; unique in a listing.
  std::string name;
  Path high;
  /// By scale. A scale without a file is made by bicubic.
  std::map<int, Path> low;
  /// Where the user's folders or options place it.
  std::optional<Subset> subset;
};

struct Listing {
  std::vector<PairFiles> files;
  /// Files without a partner.
  std::vector<Finding> findings;
  /// One of the sets that papers score on luma.
  bool is_benchmark = false;
  bool is_div2k = false;
};

/// `folder` is flat, holds `HR` beside `LR` or `LR_bicubic`, is DIV2K's, or has one of those in
/// each of `train`, `val` and `test`. `low_res`, if not empty, holds the LR images instead.
Listing list_pairs(const Path& folder, const Path& low_res, const std::vector<int>& scales);

/// The scale at which the first pair's files fit each other, if there are such files.
std::optional<int> scale_of_pairs(const Path& folder, const Path& low_res);

/// Matches HR images with the files of a folder that were made from them: by the same stem, or by
/// that stem plus `x2`, `_x2`, `x2_<tag>` or `_x2_<tag>` at scale 2. Subfolders must agree too.
struct Partners {
  /// One for each HR name; empty where there is none.
  std::vector<Path> files;
  std::vector<Path> left_over;
  /// An error for each file that another one could replace.
  std::vector<Finding> findings;
};
Partners find_partners(const std::vector<std::string>& names, const Path& folder, int scale,
                       const std::string& tag);

/// The images whose names end in a number from `first` to `last`, as DIV2K's do.
struct NumberRange {
  std::int64_t first = 0;
  std::int64_t last = 0;

  bool holds(const PairFiles& files) const;
};

/// "801-810", or one number. Empty text gives no range; `option` starts an error's message.
std::optional<NumberRange> parse_number_range(const std::string& text, const std::string& option);

/// Throws InputError if the range holds none of the files.
void require_files_in(const NumberRange& range, const Listing& listing, const std::string& option);

}  // namespace fovea::superres
