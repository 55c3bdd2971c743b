#pragma once

#include <cstdint>

namespace fovea {

/// The t within which, either way, `share` of Student's distribution lies.
double student_bound(double share, std::int64_t degrees);

}  // namespace fovea
