#pragma once

#include <string>
#include <vector>

#include "fovea/data/study/study.h"

namespace fovea {

/// Takes out, and counts in one finding, each case that is another's mask: `X_mask` beside `X`, or
/// in `masks/` beside `images/`, with that image's size and few values. A case that already has a
/// subset stays with `keeps_placed`.
void drop_masks(Study& study, bool keeps_placed);

}  // namespace fovea
