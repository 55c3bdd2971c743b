// The metrics, as docs/reference/segment.md defines them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "fovea/data/box.h"
#include "fovea/tasks/segment/data/masks.h"
#include "fovea/train/metrics.h"

namespace fovea::segment {

/// Counts of voxels, or of objects.
struct Overlap {
  std::int64_t truth = 0;
  std::int64_t found = 0;
  std::int64_t both = 0;

  bool is_empty() const { return truth + found == 0; }
  double dice() const {
    return 2.0 * static_cast<double>(both) / static_cast<double>(truth + found);
  }
  double iou() const {
    return static_cast<double>(both) / static_cast<double>(truth + found - both);
  }
};

struct ClassScore {
  Overlap voxels;
  double hd95 = kUndefined;
  double nsd = kUndefined;
};

struct CaseScore {
  /// By value, those in either mask. All objects together are the class 1.
  std::map<std::int64_t, ClassScore> classes;
  Overlap objects;
};

struct SurfaceRule {
  Spacing spacing{};
  double tolerance = 1;
};

/// Without `surfaces`, it measures no distances.
CaseScore score_case(const at::Tensor& predicted, const Truth& truth, bool are_instances,
                     const std::optional<SurfaceRule>& surfaces = std::nullopt);

/// For each class, the means of `dice`, `iou`, `hd95` and `nsd` over the cases that have it in
/// either mask, each case taken `counts` times.
std::map<std::int64_t, Metrics> class_metrics(const std::vector<CaseScore>& cases,
                                              std::span<const double> counts);
/// Their means over the classes; for objects `matched` and `count_error`, before `dice` and `iou`.
Metrics pooled_metrics(const std::vector<CaseScore>& cases, std::span<const double> counts,
                       bool are_instances);

}  // namespace fovea::segment
