#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "fovea/data/study/findings.h"
#include "fovea/tasks/classify/feature_file.h"

namespace fovea::series {

/// Indices of slices, by rising position.
using Series = std::vector<std::int64_t>;

/// Slices, from feature files or from images, and the series that they make up.
struct Scans {
  /// Empty when the slices are images. All come from one slice model, with the same views.
  std::vector<std::shared_ptr<const classify::FeatureFile>> files;
  /// Those of each file in turn.
  std::vector<classify::SliceInfo> slices;
  /// Empty until group_series().
  std::vector<Series> series;
  std::vector<Finding> findings;

  /// Which of `files` holds a slice.
  std::size_t file_of(std::int64_t slice) const;
  /// float32 [slices, views, features]. Safe from any thread.
  at::Tensor stored_features(const Series& members) const;
};

Scans read_feature_files(const std::vector<Path>& paths);
/// `request.inputs` are one or more feature files, or else images, folders and tables of them.
Scans read_scans(const PredictRequest& request, const classify::CatalogOptions& columns);

/// Fills `series`. A slice that cannot be placed in one is left out, with a finding.
void group_series(Scans& scans, bool skip_unusable);

}  // namespace fovea::series
