#include "fovea/tasks/detect/scores/count_errors.h"

#include <algorithm>
#include <numeric>

namespace fovea::detect {

void CountErrors::add(const Detections& sure, const Objects& truth,
                      const ScoringSettings& settings) {
  // Counted, and true.
  std::map<int, std::pair<std::int64_t, std::int64_t>> counts;
  for (const auto& [detection, correct] : match_image(sure, truth, settings).detections) {
    ++counts[detection.label].first;
  }
  for (const Object& object : truth) {
    counts[object.label].second += counts_as_object(object, settings) ? 1 : 0;
  }
  double& sum = errors_.emplace_back();
  for (const auto& [label, pair] : counts) {
    const std::int64_t error = std::abs(pair.first - pair.second);
    ClassCounts& own = classes_[label];
    own.true_counts.push_back(pair.second);
    own.counted += pair.first;
    own.errors += error;
    sum += static_cast<double>(error);
  }
}

double CountErrors::mean(std::span<const double> counts) const {
  return std::inner_product(errors_.begin(), errors_.end(), counts.begin(), 0.0) /
         std::accumulate(counts.begin(), counts.end(), 0.0);
}

double CountErrors::of_medians() const {
  std::int64_t errors = 0;
  for (const auto& [label, own] : classes_) {
    std::vector<std::int64_t> counts = own.true_counts;
    std::ranges::sort(counts, std::greater<>());
    const std::size_t middle = errors_.size() / 2;
    const std::int64_t median = middle < counts.size() ? counts[middle] : 0;
    errors += median * (std::ssize(errors_) - std::ssize(counts));
    for (const std::int64_t count : counts) {
      errors += std::abs(count - median);
    }
  }
  return static_cast<double>(errors) / static_cast<double>(errors_.size());
}

std::int64_t CountErrors::counted(int label) const {
  return classes_.contains(label) ? classes_.at(label).counted : 0;
}

double CountErrors::of_class(int label) const {
  return static_cast<double>(classes_.contains(label) ? classes_.at(label).errors : 0) /
         static_cast<double>(errors_.size());
}

}  // namespace fovea::detect
