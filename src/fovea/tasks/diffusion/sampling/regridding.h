#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>

namespace fovea::diffusion {

/// `fields`: float32 [..., H, W]. Linear, and the first points of both grids coincide. So a grid
/// that is a whole number of times coarser keeps values as they are, as simulations are thinned
/// out, and the way back puts each where it came from. Beyond the last point the slope goes on.
at::Tensor regridded(const at::Tensor& fields, std::int64_t height, std::int64_t width);

}  // namespace fovea::diffusion
