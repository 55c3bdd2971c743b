// The exact GELU: x times the normal distribution's share below x.
#pragma once

#include <cstdint>

namespace fovea::kernels {

/// These run on one thread. A result may take the place of an input.
void gelu_values(const float* x, int64_t count, float* y);
void gelu_gradients(const float* x, const float* dy, int64_t count, float* dx);

}  // namespace fovea::kernels
