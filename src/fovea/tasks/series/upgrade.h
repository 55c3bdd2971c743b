#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "fovea/data/study/study.h"

namespace fovea::series {

/// What a run of format version 1 stored of its data: a checksum of each series with its labels.
std::map<std::string, std::uint64_t> format_1_checksums(const Study& study);

}  // namespace fovea::series
