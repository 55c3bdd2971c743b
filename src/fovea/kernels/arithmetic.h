#pragma once

#include <cstdint>

namespace fovea::kernels {

/// What matrix products multiply. Their operands and results are float32 in memory either way.
enum class Arithmetic : std::uint8_t { float32, int16 };

}  // namespace fovea::kernels
