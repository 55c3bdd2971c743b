#pragma once

namespace fovea::nn {

/// From now on, this process reuses the memory of freed tensors instead of handing it back to the
/// system, so that a steady training step has no page faults. Memory that stays free for 30 to 60
/// seconds does go back, and so does a tensor of 1 GB or more, at once.
/// Call it on the thread that trains. Calling it again changes nothing.
void keep_freed_memory();

}  // namespace fovea::nn
