#pragma once

namespace fovea::nn {

/// From now on, this process reuses the memory of freed tensors instead of handing it back to the
/// system, so that a steady training step has no page faults. Calling it again changes nothing.
void keep_freed_memory();

}  // namespace fovea::nn
