#pragma once

#include <cstdint>
#include <optional>

#include "fovea/tasks/diffusion/data/reading.h"
#include "fovea/tasks/diffusion/data/value_transform.h"
#include "fovea/tasks/diffusion/model/layout.h"
#include "fovea/tasks/diffusion/model/noise.h"
#include "fovea/tasks/diffusion/scores/grid.h"
#include "fovea/weights/model_file.h"

namespace fovea::diffusion {

inline constexpr std::int64_t kMostNoiseSteps = 1'000'000;

/// All of a model but its weights: the metadata of its file.
struct ModelSettings {
  Layout layout;
  NoiseSchedule schedule;
  Objective objective = Objective::velocity;
  Reading reading;
  ValueTransform condition_transform;
  ValueTransform target_transform;
  /// Of the training fields; 0 for imported weights.
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::optional<Grid> grid;
};

ModelInfo to_model_info(const ModelSettings& settings);
/// Throws InputError, starting with `source`, for metadata that are incomplete or out of range.
ModelSettings settings_of_model(const ModelInfo& info, const std::string& source);

}  // namespace fovea::diffusion
