#pragma once

#include <memory>

#include "fovea/base/process_group.h"
#include "fovea/train/cluster/meeting.h"

namespace fovea::cluster {

class C10dProcessGroup : public ProcessGroup {
 public:
  /// For all ranks or none, once they have compared their GPUs.
  virtual void open_nccl() = 0;
};

/// Connects the ranks of `meeting`, which must outlive the result. Tensors on the CPU go through
/// Gloo, and those on a GPU too until open_nccl().
std::unique_ptr<C10dProcessGroup> make_c10d_group(Meeting& meeting);

}  // namespace fovea::cluster
