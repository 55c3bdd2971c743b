// For what format version 1 stored.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "fovea/data/study/study.h"

namespace fovea::diffusion {

/// The `sources` of a run's data.json: a checksum for each file.
std::map<std::string, std::uint64_t> format_1_file_checksums(const Study& study);

}  // namespace fovea::diffusion
