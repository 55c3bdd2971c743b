#include "fovea/tasks/detect/average_precision.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "fovea/tasks/detect/spatial_index.h"
#include "fovea/train/metrics.h"

namespace fovea::detect {
namespace {

/// A detection that counts, as a true or a false positive.
struct Verdict {
  double score = 0;
  bool correct = false;
};

struct CurvePoint {
  double recall = 0;
  double precision = 0;
};

/// Adds the verdicts on one image's detections to those of their classes.
void judge_image(Detections found, const Objects& truth, const ScoringSettings& settings,
                 std::vector<std::vector<Verdict>>& verdicts) {
  std::ranges::stable_sort(found, std::greater<>(), &Detection::score);
  const SpatialIndex index = index_of(truth);
  std::vector<bool> taken(truth.size());
  for (const Detection& detection : found) {
    double best_iou = 0;
    std::size_t best = 0;
    for (const std::size_t i : index.meeting(bounds_of(detection.corners))) {
      const bool same_class = truth[i].label == detection.label;
      const double overlap = same_class ? iou(detection.corners, truth[i].corners) : 0;
      if (overlap > best_iou) {
        best_iou = overlap;
        best = i;
      }
    }
    if (best_iou <= settings.match_iou) {
      verdicts[detection.label].push_back({detection.score, false});
    } else if (settings.count_difficult || !truth[best].difficult()) {
      verdicts[detection.label].push_back({detection.score, !taken[best]});
      taken[best] = true;
    }
  }
}

/// Each point has the best precision at its recall or beyond.
std::vector<CurvePoint> precision_envelope(std::vector<Verdict> verdicts, std::int64_t objects) {
  std::ranges::stable_sort(verdicts, std::greater<>(), &Verdict::score);
  std::vector<CurvePoint> curve;
  curve.reserve(verdicts.size());
  double hits = 0;
  for (const Verdict& verdict : verdicts) {
    hits += verdict.correct ? 1 : 0;
    curve.push_back(
        {hits / static_cast<double>(objects), hits / static_cast<double>(curve.size() + 1)});
  }
  for (std::size_t i = curve.size(); i > 1; --i) {
    curve[i - 2].precision = std::max(curve[i - 2].precision, curve[i - 1].precision);
  }
  return curve;
}

double eleven_point_ap(const std::vector<CurvePoint>& curve) {
  double sum = 0;
  for (int step = 0; step <= 10; ++step) {
    // Not step / 10.0: the official kit's 0.3, 0.6 and 0.7 lie one rounding step high.
    const auto point = std::ranges::lower_bound(curve, step * 0.1, {}, &CurvePoint::recall);
    sum += point == curve.end() ? 0 : point->precision;
  }
  return sum / 11;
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

std::vector<ClassScore> score_classes(const std::vector<Detections>& found,
                                      const std::vector<Objects>& truth, std::size_t classes,
                                      const ScoringSettings& settings) {
  std::vector<ClassScore> scores(classes, {.ap = kUndefined, .recall = kUndefined});
  std::vector<std::vector<Verdict>> verdicts(classes);
  for (std::size_t image = 0; image < truth.size(); ++image) {
    judge_image(found[image], truth[image], settings, verdicts);
    for (const Object& object : truth[image]) {
      scores[object.label].objects += settings.count_difficult || !object.difficult() ? 1 : 0;
    }
    for (const Detection& detection : found[image]) {
      ++scores[detection.label].detections;
    }
  }
  for (std::size_t label = 0; label < classes; ++label) {
    ClassScore& score = scores[label];
    if (score.objects > 0) {
      const std::vector<CurvePoint> curve = precision_envelope(verdicts[label], score.objects);
      score.ap = 100 * (settings.ap == "area" ? area_ap(curve) : eleven_point_ap(curve));
      score.recall = curve.empty() ? 0 : 100 * curve.back().recall;
    }
  }
  return scores;
}

double mean_ap(const std::vector<ClassScore>& scores) {
  double sum = 0;
  int defined = 0;
  for (const ClassScore& score : scores) {
    if (!std::isnan(score.ap)) {
      sum += score.ap;
      ++defined;
    }
  }
  return defined == 0 ? kUndefined : sum / defined;
}

}  // namespace fovea::detect
