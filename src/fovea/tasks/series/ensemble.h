#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "fovea/tasks/series/model.h"
#include "fovea/tasks/series/scans.h"

namespace fovea::series {

struct EnsembleSettings {
  Machine machine;
  /// Slices per forward pass of a slice model.
  std::int64_t batch_size = 32;
  bool accept_truncated = false;
  /// Unset: as each model's training features had them.
  std::optional<std::int64_t> views;
  std::optional<std::int64_t> view_seed;
  /// Where set, it gives a slice's image in place of its file.
  std::function<Image(std::int64_t slice)> decoded;
};

/// The models' mean probabilities: float64 [scans.slices, classes], 0 outside `series`.
/// A model reads stored features where they are its own slice model's, and otherwise the images.
/// Only one series at a time is held in memory.
at::Tensor series_probabilities(const std::vector<SeriesModel>& models, const Scans& scans,
                                const std::vector<Series>& series,
                                const EnsembleSettings& settings);

}  // namespace fovea::series
