#include "fovea/tasks/series/features.h"

#include <ATen/ATen.h>

namespace fovea::series {

SliceFeatures::SliceFeatures(const Study& study, const std::vector<Series>& series,
                             const classify::Classifier& model,
                             const classify::RunSettings& settings)
    : study_(study), store_(settings.machine.cache_mb) {
  classify::run_classifiers({model}, study, joined_series(series), settings,
                            [&](std::int64_t slice, const std::vector<classify::Outputs>& outputs) {
                              computed_[slice] =
                                  store_.put(outputs.front().features.unsqueeze(0).unsqueeze(3));
                            });
}

at::Tensor SliceFeatures::operator()(const Series& members) const {
  if (computed_.empty()) {
    return stored_features(study_, members);
  }
  std::vector<at::Tensor> rows;
  for (const std::int64_t slice : members) {
    const ArrayStore::Entry& entry = computed_.at(slice);
    rows.push_back(store_.part(entry, {{}, sizes_of(entry.array)}));
  }
  return at::cat(rows).squeeze(3);
}

}  // namespace fovea::series
