#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "fovea/tasks/classify/scores/score_report.h"
#include "fovea/tasks/series/scans.h"

namespace fovea::series {

/// Each field is explained by its option's help.
struct LabelOptions {
  Path table;
  classify::CatalogOptions columns;
};

void declare_options(OptionSet& options, LabelOptions& labels);

/// Scans with their labels. Only series with a label are kept.
struct Study {
  Scans scans;
  std::vector<std::string> classes;
  /// float32 [slices, classes] of 0, 1 and -1. A slice without labels is still context.
  at::Tensor targets;
  classify::CatalogOptions columns;

  /// The patient, or else a name that only this series has.
  std::string owner(const Series& members) const;
  /// The slices of `chosen` that have a label, in order.
  std::vector<std::int64_t> labelled_slices(const std::vector<Series>& chosen) const;
  classify::Grouping grouping(const std::vector<std::int64_t>& slices) const;
};

/// `remembered` are the columns that a model was trained from. Faults of single rows and slices
/// go to `scans.findings`.
Study label_scans(Scans scans, const LabelOptions& labels,
                  const classify::CatalogOptions& remembered, bool skip_unusable);

/// Reads every stored feature once. Reports those that are not finite, and gives a checksum of
/// each series with its labels.
std::map<std::string, std::uint64_t> audit_features(Study& study);

}  // namespace fovea::series
