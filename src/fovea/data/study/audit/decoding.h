#pragma once

#include <vector>

#include "fovea/data/study/audit/duplicates.h"
#include "fovea/data/study/study.h"

namespace fovea {

struct DecodingRules {
  /// What the search for duplicates needs beside the content checksums.
  bool makes_thumbnails = false;
  bool makes_turned_digests = false;
  /// An image that cannot be read is then no fault, and its facts stay unset.
  bool images_optional = false;
};

/// Decodes each image once, in parallel, and gives it its facts, or its case a fault. A value that
/// is not finite is one. The thumbnails are by Case::serial.
std::vector<Thumbnail> decode_cases(Study& study, const DecodingRules& rules);

}  // namespace fovea
