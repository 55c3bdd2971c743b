// Stores that pass by the caches. An ordinary store first reads its line, and pushes the kernel's
// scratch memory out; a map that outgrows the caches gains nothing from either.
#pragma once

#include <cstdint>

namespace fovea::kernels {

/// Whether to stream a map of this size. Only a vector that is a whole cache line can be.
bool is_worth_streaming(int64_t pixels, int64_t channels);

inline bool starts_line(const float* values) {
  return values != nullptr && reinterpret_cast<std::uintptr_t>(values) % 64 == 0;
}

inline bool is_streamed(const float* map, int64_t pixels, int64_t channels) {
  return starts_line(map) && is_worth_streaming(pixels, channels);
}

}  // namespace fovea::kernels
