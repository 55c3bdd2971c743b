#pragma once

#include "fovea/tasks/classify/labels/catalog.h"

namespace fovea::classify {

/// Renames labels as `--class-map` asks. Throws InputError for an entry that fits no label.
void map_classes(Cases& cases, LabelScheme& scheme);

}  // namespace fovea::classify
