#pragma once

#include <cstdint>
#include <vector>

namespace fovea::infer {

/// Where windows of `size` begin along an axis, when neighbours share `overlap`, which is less than
/// `size`. The last one moves back to end at the edge. A shorter axis has one window, at 0.
std::vector<std::int64_t> window_origins(std::int64_t length, std::int64_t size,
                                         std::int64_t overlap);
/// As many windows, at even distances.
std::vector<std::int64_t> even_window_origins(std::int64_t length, std::int64_t size,
                                              std::int64_t overlap);

}  // namespace fovea::infer
