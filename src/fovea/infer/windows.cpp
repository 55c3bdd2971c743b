#include "fovea/infer/windows.h"

#include <algorithm>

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

}  // namespace fovea::infer
