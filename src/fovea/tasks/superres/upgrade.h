// For run folders of format version 1.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "fovea/data/study/study.h"
#include "fovea/tasks/superres/options.h"

namespace fovea::superres {

void upgrade_format_1_options(Options& options);

/// The checksum of every HR and LR file that was read, whether or not the split uses it.
std::map<std::string, std::uint64_t> format_1_sources(const Study& study, const Options& options);

}  // namespace fovea::superres
