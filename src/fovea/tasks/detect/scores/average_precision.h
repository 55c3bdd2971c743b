#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "fovea/tasks/detect/geometry/objects.h"

namespace fovea::detect {

struct ScoringSettings {
  /// "voc07", "area", or "coco" for 101 recalls.
  std::string ap = "voc07";
  double match_iou = 0.5;
  /// Treats difficult objects as ordinary ones, as the DOTA-v1.5 scorer does.
  bool count_difficult = false;
};

/// The IoU; for a crowd, the share of the detection that lies in it.
double overlap_with(const Detection& detection, const Object& object);
bool counts_as_object(const Object& object, const ScoringSettings& settings);

/// One image's detections held against its objects.
struct Matching {
  /// By falling score, each with whether it is right; without those that hit a difficult object or
  /// lie in a crowd.
  std::vector<std::pair<Detection, bool>> detections;
  /// The objects that count and were not found.
  Objects missed;
};

Matching match_image(Detections found, const Objects& truth, const ScoringSettings& settings);

/// A detection that counts, as a true or a false positive.
struct Verdict {
  double score = 0;
  std::uint32_t image = 0;
  bool correct = false;
};

struct ClassVerdicts {
  /// By falling score.
  std::vector<Verdict> verdicts;
  /// The image of each object that counts.
  std::vector<std::uint32_t> object_images;
  /// With those that count neither way.
  std::int64_t detections = 0;
};

/// Adds one image to each class's verdicts, which are then not yet sorted.
void judge_image(std::vector<ClassVerdicts>& judged, std::uint32_t image, const Detections& found,
                 const Objects& truth, const ScoringSettings& settings);
/// Equal scores stay in the order in which they were added.
void sort_verdicts(std::vector<ClassVerdicts>& judged);

struct CurvePoint {
  double recall = 0;
  double precision = 0;
};

/// A point for each right detection, with the best precision at its recall or beyond. Image i is
/// taken `counts[i]` times.
std::vector<CurvePoint> precision_envelope(const ClassVerdicts& judged,
                                           std::span<const double> counts);
/// The score above which F1 is highest; kUsualThreshold if nothing is found.
double best_threshold(const ClassVerdicts& judged);

/// In percent, and NaN without objects.
double average_precision(const ClassVerdicts& judged, std::span<const double> counts,
                         const ScoringSettings& settings);

/// The mean over the classes that have objects; NaN if none has.
double mean_ap(const std::vector<ClassVerdicts>& judged, std::span<const double> counts,
               const ScoringSettings& settings);

}  // namespace fovea::detect
