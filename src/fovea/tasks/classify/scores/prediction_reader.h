#pragma once

#include <memory>
#include <string>

#include "fovea/data/study/study.h"
#include "fovea/workflow/model.h"

namespace fovea::classify {

/// Reads the wide or long probabilities that any tool wrote. Multi-label, it takes the labels of
/// `truth`. Otherwise each column of numbers is a class, and `truth` gets those classes unless
/// `--classes` fixed its own; a single column stands for the class that heads it, else for the
/// positive one of two. Every faulty row is listed in one InputError.
std::unique_ptr<PredictionFiles> open_prediction_table(const Path& path, Study& truth,
                                                       const std::string& positive);

}  // namespace fovea::classify
