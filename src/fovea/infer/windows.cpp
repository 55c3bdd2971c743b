#include "fovea/infer/windows.h"

#include <algorithm>
#include <cmath>

#include "fovea/base/error.h"

namespace fovea::infer {

std::vector<std::int64_t> window_origins(std::int64_t length, std::int64_t size,
                                         std::int64_t overlap) {
  if (overlap < 0 || overlap >= size) {
    throw Error("windows of {} cannot overlap by {}", size, overlap);
  }
  std::vector<std::int64_t> origins;
  for (std::int64_t origin = 0; origin + size < length; origin += size - overlap) {
    origins.push_back(origin);
  }
  origins.push_back(std::max<std::int64_t>(length - size, 0));
  return origins;
}

std::vector<std::int64_t> even_window_origins(std::int64_t length, std::int64_t size,
                                              std::int64_t overlap) {
  std::vector<std::int64_t> origins = window_origins(length, size, overlap);
  const std::int64_t gaps = std::ssize(origins) - 1;
  for (std::int64_t index = 1; index < gaps; ++index) {
    origins[index] = std::llrint(static_cast<double>(origins.back()) / gaps * index);
  }
  return origins;
}

}  // namespace fovea::infer
