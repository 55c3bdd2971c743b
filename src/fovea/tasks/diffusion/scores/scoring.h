#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>

#include "fovea/tasks/diffusion/data/event_set.h"
#include "fovea/tasks/diffusion/scores/physics.h"
#include "fovea/train/metrics.h"

namespace fovea::diffusion {

/// Throws InputError unless the grid suits the targets of this shape.
Cells cells_of_target(const Grid& grid, const EventShape& shape);

/// Compares generated fields with the true ones, a condition at a time.
class Scorer {
 public:
  /// Without a grid it reports no physics.
  Scorer(const EventShape& shape, const std::optional<Grid>& grid);

  /// samples: [S, C, H, W]; truth: [C, H, W]; both in the data's own units.
  void add(const at::Tensor& samples, const at::Tensor& truth, std::int64_t label);

  /// `samples`; `metrics`, which go on from `earlier`; `labels`; and with a grid, `pt_edges` and
  /// `physics`, which has a row for each label and observable.
  Json result(Metrics earlier = {}) const;

 private:
  /// Relative to the norm of the truth.
  struct Distances {
    std::int64_t conditions = 0;
    RunningMean error, spread;
  };
  struct OfLabel {
    Distances distances;
    EventAverages generated, truth;
    std::array<RunningMean, kHarmonics.size()> plane_agreement;
  };

  static void add_physics(OfLabel& sums, const at::Tensor& samples, const at::Tensor& truth,
                          const Cells& cells);
  Json physics_rows() const;

  std::optional<Cells> cells_;
  Distances all_;
  std::map<std::int64_t, OfLabel> labels_;
  std::int64_t zero_truths_ = 0;
};

}  // namespace fovea::diffusion
