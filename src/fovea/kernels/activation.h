#pragma once

#include <cstdint>

namespace fovea::kernels {

/// What follows a normalisation. SiLU is x * sigmoid(x).
enum class Activation : std::uint8_t { none, relu, silu };

}  // namespace fovea::kernels
