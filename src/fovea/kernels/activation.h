#pragma once

#include <cstdint>

namespace fovea::kernels {

/// What follows a normalisation. SiLU is x * sigmoid(x).
enum class Activation : std::uint8_t { none, relu, silu, leaky_relu };

/// Of the leaky ReLU, below zero.
inline constexpr float kLeakySlope = 0.01F;

}  // namespace fovea::kernels
