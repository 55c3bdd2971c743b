#pragma once

#include <memory>

#include "fovea/base/process_group.h"
#include "fovea/train/cluster/meeting.h"

namespace fovea::cluster {

/// Connects the ranks of `meeting`, which must outlive the result. Tensors on the CPU go through
/// Gloo, and those on a GPU too unless `uses_nccl`.
std::unique_ptr<ProcessGroup> make_c10d_group(Meeting& meeting, bool uses_nccl);

}  // namespace fovea::cluster
