#include "fovea/tasks/detect/scores/coco_precision.h"

#include <algorithm>
#include <optional>

#include "fovea/tasks/detect/geometry/spatial_index.h"

namespace fovea::detect {
namespace {

struct Candidate {
  /// An object that counts goes before any that does not.
  bool counts = false;
  double overlap = 0;
  std::size_t object = 0;

  auto operator<=>(const Candidate&) const = default;
};

/// For each detection, the best first.
std::vector<std::vector<Candidate>> candidates_of(const Detections& found, const Objects& truth,
                                                  const ScoringSettings& settings) {
  const SpatialIndex index = index_of(truth);
  std::vector<std::vector<Candidate>> all;
  for (const Detection& detection : found) {
    std::vector<Candidate>& own = all.emplace_back();
    for (const std::size_t object : index.meeting(bounds_of(detection.corners))) {
      own.push_back({counts_as_object(truth[object], settings),
                     overlap_with(detection, truth[object]), object});
    }
    std::ranges::sort(own, std::greater<>());
  }
  return all;
}

}  // namespace

CocoPrecision::CocoPrecision(std::size_t classes) {
  judged_.fill(std::vector<ClassVerdicts>(classes));
}

void CocoPrecision::add(std::uint32_t image, Detections found, const Objects& truth,
                        const ScoringSettings& settings) {
  std::ranges::stable_sort(found, std::greater<>(), &Detection::score);
  const std::vector<std::vector<Candidate>> candidates = candidates_of(found, truth, settings);
  for (std::size_t step = 0; step < judged_.size(); ++step) {
    // With the rounding of NumPy's linspace.
    const double least = 0.5 + (static_cast<double>(step) * ((0.95 - 0.5) / 9));
    std::vector<bool> taken(truth.size());
    for (std::size_t rank = 0; rank < found.size(); ++rank) {
      const auto match = std::ranges::find_if(candidates[rank], [&](const Candidate& one) {
        return one.overlap >= least && !taken[one.object];
      });
      const bool is_matched = match != candidates[rank].end();
      if (is_matched) {
        taken[match->object] = !truth[match->object].is_crowd();
      }
      if (!is_matched || match->counts) {
        judged_[step][found[rank].label].verdicts.push_back({found[rank].score, image, is_matched});
      }
    }
    for (const Object& object : truth) {
      if (counts_as_object(object, settings)) {
        judged_[step][object.label].object_images.push_back(image);
      }
    }
  }
}

void CocoPrecision::finish() { std::ranges::for_each(judged_, sort_verdicts); }

double CocoPrecision::of_class(std::size_t label, std::span<const double> counts) const {
  double sum = 0;
  for (const std::vector<ClassVerdicts>& classes : judged_) {
    sum += average_precision(classes[label], counts, {.ap = "coco"});
  }
  return sum / static_cast<double>(judged_.size());
}

double CocoPrecision::mean(std::span<const double> counts) const {
  double sum = 0;
  for (const std::vector<ClassVerdicts>& classes : judged_) {
    sum += mean_ap(classes, counts, {.ap = "coco"});
  }
  return sum / static_cast<double>(judged_.size());
}

}  // namespace fovea::detect
