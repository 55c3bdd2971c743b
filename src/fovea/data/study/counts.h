#pragma once

#include <cstdint>
#include <vector>

#include "fovea/data/study/study.h"

namespace fovea {

/// How often each of the study's classes occurs in these cases.
std::vector<std::int64_t> class_counts(const Study& study, const Indices& indices);

std::size_t group_count(const Study& study, const Indices& indices);

}  // namespace fovea
