#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "fovea/tasks/classify/model/model_spec.h"
#include "fovea/workflow/task_kind.h"

namespace fovea::classify {

// What models and runs of format version 1 decided without recording it.

struct TrainingOptions;

bool is_format_1(const ModelInfo& info);
/// `source` is the model's file.
void upgrade_format_1_spec(ModelSpec& spec, const Path& source);

/// A label named "any" had the weight 2, whatever the other labels were.
void keep_format_1_weights(ScoreOptions& scoring, const std::vector<std::string>& classes);

/// Before the data are read, and after.
void keep_format_1_reading(TrainingOptions& options);
void keep_format_1_scoring(TrainingOptions& options, const Study& study);

std::map<std::string, std::uint64_t> format_1_checksums(const Fit& fit);

}  // namespace fovea::classify
