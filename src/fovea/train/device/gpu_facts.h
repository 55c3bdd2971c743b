#pragma once

#include <c10/core/Device.h>

#include <string>

namespace fovea {

/// The most that the allocator has held of a GPU's memory, cached blocks and CUDA graphs included.
double peak_reserved_mb(at::Device gpu);

/// The same for all processes that use this GPU, under whichever number they see it. Empty in a
/// build without CUDA's headers.
std::string gpu_identity(int gpu);

}  // namespace fovea
