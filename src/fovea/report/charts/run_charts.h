// The charts of training itself, from steps.csv and history.csv.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fovea/report/run_record.h"

namespace fovea {

/// A fit, and how a chart of several tells it from the others.
struct LabelledFit {
  const FitRecord* fit = nullptr;
  std::string label;
  std::size_t colour = 0;
};

std::vector<LabelledFit> labelled_fits(const RunRecord& run);

/// The smoothed loss of each fit, with outliers clamped. A single fit also shows every step and
/// its epochs. Empty before the first step.
std::optional<LineChart> step_loss_chart(const std::vector<LabelledFit>& fits);

/// Each metric against the epoch, the goal first, and then the learning rate.
std::vector<LineChart> epoch_charts(const RunRecord& run);

/// The validation metrics and the learning rate of several fits, against the epoch.
std::vector<LineChart> overlaid_epoch_charts(const std::vector<LabelledFit>& fits,
                                             const std::string& goal,
                                             const DeclaredMetrics& declared);

}  // namespace fovea
