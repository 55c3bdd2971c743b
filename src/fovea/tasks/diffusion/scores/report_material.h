#pragma once

#include <cstdint>

#include "fovea/report/material.h"
#include "fovea/tasks/diffusion/data/training_data.h"
#include "fovea/tasks/diffusion/model/model.h"
#include "fovea/tasks/diffusion/model/unet.h"
#include "fovea/train/machine.h"

namespace fovea::diffusion {

struct TrainedModel {
  UNet& network;
  const ModelSettings& settings;
  const Machine& machine;
  std::int64_t seed = 0;
  /// How many fields went through training, which sets how much sampling the report may cost.
  std::int64_t trained_fields = 0;
};

/// Draws samples for some validation events, or training events if there are none, and adds them
/// beside their conditions and truths, with their observables. `rows` are the validation's score
/// rows.
void add_report_material(Material& material, const TrainedModel& model, const TrainingData& data,
                         const Fields& rows);

}  // namespace fovea::diffusion
