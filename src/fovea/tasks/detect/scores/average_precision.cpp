#include "fovea/tasks/detect/scores/average_precision.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "fovea/tasks/detect/geometry/spatial_index.h"
#include "fovea/tasks/detect/model/thresholds.h"
#include "fovea/train/metrics.h"

namespace fovea::detect {
namespace {

double count_of_objects(const ClassVerdicts& judged, std::span<const double> counts) {
  double objects = 0;
  for (const std::uint32_t image : judged.object_images) {
    objects += counts[image];
  }
  return objects;
}

/// The mean precision at recalls from 0 to 1 in so many steps.
double sampled_ap(const std::vector<CurvePoint>& curve, int steps) {
  double sum = 0;
  for (int step = 0; step <= steps; ++step) {
    // Not step / steps: the official kits' 0.3, 0.6 and 0.7 lie one rounding step high.
    const auto point =
        std::ranges::lower_bound(curve, step * (1.0 / steps), {}, &CurvePoint::recall);
    sum += point == curve.end() ? 0 : point->precision;
  }
  return sum / (steps + 1);
}

double area_ap(const std::vector<CurvePoint>& curve) {
  double sum = 0;
  double recall = 0;
  for (const CurvePoint& point : curve) {
    sum += (point.recall - recall) * point.precision;
    recall = point.recall;
  }
  return sum;
}

}  // namespace

bool counts_as_object(const Object& object, const ScoringSettings& settings) {
  return (settings.count_difficult || !object.difficult()) && !object.is_crowd();
}

double overlap_with(const Detection& detection, const Object& object) {
  if (detection.label != object.label) {
    return 0;
  }
  const double size = area(detection.corners);
  return object.is_crowd() && size > 0 ? intersection_area(detection.corners, object.corners) / size
                                       : iou(detection.corners, object.corners);
}

Matching match_image(Detections found, const Objects& truth, const ScoringSettings& settings) {
  std::ranges::stable_sort(found, std::greater<>(), &Detection::score);
  const SpatialIndex index = index_of(truth);
  std::vector<bool> taken(truth.size());
  Matching matching;
  for (const Detection& detection : found) {
    double best_iou = 0;
    std::size_t best = 0;
    bool is_in_crowd = false;
    for (const std::size_t i : index.meeting(bounds_of(detection.corners))) {
      const double overlap = overlap_with(detection, truth[i]);
      if (truth[i].is_crowd()) {
        is_in_crowd |= overlap > settings.match_iou;
      } else if (overlap > best_iou) {
        best_iou = overlap;
        best = i;
      }
    }
    if (is_in_crowd && (best_iou <= settings.match_iou || taken[best])) {
      continue;
    }
    if (best_iou <= settings.match_iou) {
      matching.detections.emplace_back(detection, false);
    } else if (counts_as_object(truth[best], settings)) {
      matching.detections.emplace_back(detection, !taken[best]);
      taken[best] = true;
    }
  }
  for (std::size_t i = 0; i < truth.size(); ++i) {
    if (!taken[i] && counts_as_object(truth[i], settings)) {
      matching.missed.push_back(truth[i]);
    }
  }
  return matching;
}

void judge_image(std::vector<ClassVerdicts>& judged, std::uint32_t image, const Detections& found,
                 const Objects& truth, const ScoringSettings& settings) {
  const Matching matching = match_image(found, truth, settings);
  for (const auto& [detection, correct] : matching.detections) {
    judged[detection.label].verdicts.push_back({detection.score, image, correct});
  }
  for (const Detection& detection : found) {
    ++judged[detection.label].detections;
  }
  for (const Object& object : truth) {
    if (counts_as_object(object, settings)) {
      judged[object.label].object_images.push_back(image);
    }
  }
}

void sort_verdicts(std::vector<ClassVerdicts>& judged) {
  for (ClassVerdicts& one : judged) {
    std::ranges::stable_sort(one.verdicts, std::greater<>(), &Verdict::score);
  }
}

std::vector<CurvePoint> precision_envelope(const ClassVerdicts& judged,
                                           std::span<const double> counts) {
  const double objects = count_of_objects(judged, counts);
  std::vector<CurvePoint> curve;
  curve.reserve(judged.object_images.size());
  double hits = 0;
  double taken = 0;
  for (const Verdict& verdict : judged.verdicts) {
    taken += counts[verdict.image];
    // Not asking whether the image was drawn saves a branch that no processor can foresee.
    if (verdict.correct) {
      hits += counts[verdict.image];
      curve.push_back({hits / objects, taken > 0 ? hits / taken : 0});
    }
  }
  for (std::size_t i = curve.size(); i > 1; --i) {
    curve[i - 2].precision = std::max(curve[i - 2].precision, curve[i - 1].precision);
  }
  return curve;
}

double best_threshold(const ClassVerdicts& judged) {
  const std::vector<Verdict>& verdicts = judged.verdicts;
  double threshold = kUsualThreshold;
  double best = 0;
  double hits = 0;
  for (std::size_t rank = 0; rank < verdicts.size(); ++rank) {
    hits += verdicts[rank].correct ? 1 : 0;
    const double f1 = 2 * hits / static_cast<double>(rank + 1 + judged.object_images.size());
    const double next = rank + 1 < verdicts.size()
                            ? verdicts[rank + 1].score
                            : std::min(kUsualThreshold, verdicts[rank].score / 2);
    if (f1 > best && next < verdicts[rank].score) {
      best = f1;
      threshold = std::midpoint(next, verdicts[rank].score);
    }
  }
  return threshold;
}

double average_precision(const ClassVerdicts& judged, std::span<const double> counts,
                         const ScoringSettings& settings) {
  if (count_of_objects(judged, counts) == 0) {
    return kUndefined;
  }
  const std::vector<CurvePoint> curve = precision_envelope(judged, counts);
  return 100 * (settings.ap == "area" ? area_ap(curve)
                                      : sampled_ap(curve, settings.ap == "coco" ? 100 : 10));
}

double mean_ap(const std::vector<ClassVerdicts>& judged, std::span<const double> counts,
               const ScoringSettings& settings) {
  std::vector<double> defined;
  for (const ClassVerdicts& one : judged) {
    if (const double ap = average_precision(one, counts, settings); !std::isnan(ap)) {
      defined.push_back(ap);
    }
  }
  // So that the order of the classes does not change the rounding.
  std::ranges::sort(defined);
  return defined.empty() ? kUndefined
                         : std::accumulate(defined.begin(), defined.end(), 0.0) /
                               static_cast<double>(defined.size());
}

}  // namespace fovea::detect
