#pragma once

#include <string>
#include <vector>

#include "fovea/tasks/classify/scores/prediction_table.h"

namespace fovea::classify {

/// Reads the wide or long probabilities that any tool wrote. `known` are the classes of the truth.
/// Multi-label, the result has just those. Otherwise it has a class for each column of numbers,
/// and a single column stands for the class that heads it, else for `positive`, else for the
/// second of two. Every faulty row is listed in one InputError.
PredictionTable read_predictions(const Path& path, const std::vector<std::string>& known,
                                 bool multi_label, const std::string& positive);

}  // namespace fovea::classify
