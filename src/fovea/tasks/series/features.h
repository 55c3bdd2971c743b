#pragma once

#include <map>

#include "fovea/data/batch/array_store.h"
#include "fovea/tasks/classify/model/classifier.h"
#include "fovea/tasks/series/series.h"

namespace fovea::series {

/// The slices' features, from a feature file or else from a slice model.
class SliceFeatures {
 public:
  /// Those that the study has stored.
  explicit SliceFeatures(const Study& study) : study_(study), store_(0) {}
  /// Runs the model on the images of these series, in every process.
  SliceFeatures(const Study& study, const std::vector<Series>& series,
                const classify::Classifier& model, const classify::RunSettings& settings);

  /// float32 [slices, views, features].
  at::Tensor operator()(const Series& members) const;

 private:
  const Study& study_;
  ArrayStore store_;
  std::map<std::int64_t, ArrayStore::Entry> computed_;
};

}  // namespace fovea::series
