#pragma once

#include "fovea/data/study/study.h"

namespace fovea {

/// What the main images of these cases are like: depth, range, modality and size. It names nothing.
Json input_profile(const Study& study, const Indices& indices);

/// A warning for each way in which cases are unlike such a profile. `model` is for the message.
Findings unlike_profile(const Study& study, const Indices& indices, const Json& stored,
                        const std::string& model);

struct StoredValues {
  /// 255 or 65535, 0 for real numbers, and unset where the files differ.
  std::optional<double> full_scale = 255;
  bool is_dicom = false;
};

/// What a profile, which may be null, says of that.
StoredValues stored_values(const Json& stored);

}  // namespace fovea
