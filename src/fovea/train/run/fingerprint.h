#pragma once

#include "fovea/base/files/files.h"
#include "fovea/train/task.h"

namespace fovea {

/// Notes in a new run's folder what its data are. In an older run, throws an InputError that says
/// what has changed since.
void require_same_data(const Task& task, const Path& run);

/// Throws an InputError on each rank whose data are not those of rank 0, and says how they differ.
void require_same_data_everywhere(const Task& task);

}  // namespace fovea
