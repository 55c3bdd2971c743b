#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "fovea/tasks/detect/geometry/objects.h"

namespace fovea::detect {

struct ScoringSettings {
  /// "voc07" or "area".
  std::string ap = "voc07";
  double match_iou = 0.5;
  /// Treats difficult objects as ordinary ones, as the DOTA-v1.5 scorer does.
  bool count_difficult = false;
};

struct ClassScore {
  /// Both in percent, and NaN for a class without objects.
  double ap = 0;
  double recall = 0;
  /// Not counting difficult ones.
  std::int64_t objects = 0;
  std::int64_t detections = 0;
};

/// One image's detections held against its objects.
struct Matching {
  /// By falling score, each with whether it is right; without those that hit a difficult object.
  std::vector<std::pair<Detection, bool>> detections;
  /// The objects that count and were not found.
  Objects missed;
};

Matching match_image(Detections found, const Objects& truth, const ScoringSettings& settings);

/// A detection that counts, as a true or a false positive.
struct Verdict {
  double score = 0;
  bool correct = false;
  std::size_t image = 0;
};

struct ClassVerdicts {
  /// By falling score.
  std::vector<Verdict> verdicts;
  /// The image of each object that counts.
  std::vector<std::size_t> object_images;
};

std::vector<ClassVerdicts> judge_classes(const std::vector<Detections>& found,
                                         const std::vector<Objects>& truth, std::size_t classes,
                                         const ScoringSettings& settings);

struct CurvePoint {
  double recall = 0;
  double precision = 0;
};

/// Each point has the best precision at its recall or beyond. Image i is taken `counts[i]` times.
std::vector<CurvePoint> precision_envelope(const ClassVerdicts& judged,
                                           const std::vector<double>& counts);
/// In percent, and NaN without objects.
double average_precision(const ClassVerdicts& judged, const std::vector<double>& counts,
                         const ScoringSettings& settings);

/// One entry per class. `found` and `truth` have one entry per image.
std::vector<ClassScore> score_classes(const std::vector<Detections>& found,
                                      const std::vector<Objects>& truth, std::size_t classes,
                                      const ScoringSettings& settings);

/// The mean over the classes that have objects; NaN if none has.
double mean_ap(const std::vector<ClassScore>& scores);

}  // namespace fovea::detect
