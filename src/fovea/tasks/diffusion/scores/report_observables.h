#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <vector>

#include "fovea/report/material.h"
#include "fovea/tasks/diffusion/data/events.h"
#include "fovea/tasks/diffusion/scores/grid.h"

namespace fovea::diffusion {

/// An event with what the model made of it, on the CPU and in the data's own units.
struct SampledEvent {
  const Case* event = nullptr;
  /// [C, H, W].
  at::Tensor condition;
  MaskedField truth;
  /// [samples, C, H, W].
  at::Tensor samples;
};

/// Generated against true: the values and means of the fields and, with a grid, the physics.
Section observables_section(const std::vector<SampledEvent>& events, const EventShape& shape,
                            const std::optional<Grid>& grid);

}  // namespace fovea::diffusion
