#pragma once

#include <string>
#include <vector>

#include "fovea/data/study/study.h"

namespace fovea {

/// An error if no class is left in `training`, and a `rare_class` for each that is too rare to
/// learn or to score.
Findings class_findings(const Study& study, const Indices& training, const Indices& scored);

/// "leftLung_2" as "left" and "lung".
std::vector<std::string> words_of(std::string_view name);

/// Whether the names tell left from right, so that a mirrored image would have another label.
bool names_left_and_right(const std::vector<std::string>& classes);

}  // namespace fovea
