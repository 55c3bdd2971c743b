#include "fovea/tasks/detect/scores/illustration.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "fovea/tasks/detect/data/annotation.h"
#include "fovea/workflow/report_panels.h"

namespace fovea::detect {
namespace {

constexpr std::int64_t kShownScenes = 6;
constexpr std::int64_t kScenePictureSide = 512;
/// Of a larger scene only a part is shown, or its objects would be too small to see.
constexpr std::int64_t kLargestShownSide = 1024;
constexpr std::size_t kMostOutlines = 1000;
constexpr Pen kFoundPen{0x3ddc97};
constexpr Pen kFalsePen{0xff6b5e};
constexpr Pen kMissedPen{0xffd84d, true};

Section precision_section(const BoxScorer& scorer, const ClassNames& classes) {
  const std::vector<ClassVerdicts>& judged = scorer.judged();
  const std::vector<double> once(scorer.rows().size(), 1);
  std::vector<ChartLine> lines;
  for (std::size_t label = 0; label < judged.size(); ++label) {
    const double ap = average_precision(judged[label], once, scorer.settings());
    if (std::isnan(ap)) {
      continue;
    }
    ChartLine line{.label = fmt::format("{} (AP {:.1f})", classes[label], ap)};
    for (const auto& [recall, precision] : precision_envelope(judged[label], once)) {
      // A precision holds from the recall before it on.
      line.x.insert(line.x.end(), {line.x.empty() ? 0 : line.x.back(), recall});
      line.y.insert(line.y.end(), {precision, precision});
    }
    line.x.push_back(line.x.empty() ? 0 : line.x.back());
    line.y.push_back(0);
    lines.push_back(thinned(line));
  }
  return {
      .title = "Precision and recall",
      .note = fmt::format("The best precision at each recall or beyond. A detection is right if "
                          "its IoU with an object is above {:g}.",
                          scorer.settings().match_iou),
      .charts = spread_over_charts({.name = "precision_recall",
                                    .title = "Precision against recall",
                                    .x_label = "recall",
                                    .y_label = "precision",
                                    .is_unit_square = true},
                                   lines)};
}

/// Over all classes: precision, recall and F1 against the lowest score that is kept.
struct ThresholdCurves {
  ChartLine precision{.label = "precision"};
  ChartLine recall{.label = "recall"};
  ChartLine f1{.label = "F1"};
  /// Where F1 is highest.
  double best = 0;
};

ThresholdCurves threshold_curves(const std::vector<ClassVerdicts>& judged) {
  std::vector<Verdict> verdicts;
  double objects = 0;
  for (const ClassVerdicts& one : judged) {
    verdicts.insert(verdicts.end(), one.verdicts.begin(), one.verdicts.end());
    objects += static_cast<double>(one.object_images.size());
  }
  std::ranges::stable_sort(verdicts, std::greater<>(), &Verdict::score);
  ThresholdCurves curves;
  double hits = 0;
  double kept = 0;
  for (const Verdict& verdict : verdicts) {
    hits += verdict.correct ? 1 : 0;
    kept += 1;
    curves.f1.x.push_back(verdict.score);
    curves.f1.y.push_back(2 * hits / (kept + objects));
    curves.precision.y.push_back(hits / kept);
    curves.recall.y.push_back(hits / std::max(objects, 1.0));
  }
  curves.precision.x = curves.recall.x = curves.f1.x;
  if (!verdicts.empty()) {
    curves.best = curves.f1.x[std::ranges::max_element(curves.f1.y) - curves.f1.y.begin()];
  }
  return curves;
}

struct MarkedBox {
  Quad corners;
  Pen pen;
  std::string label;
};

struct MarkedScene {
  std::int64_t index = 0;
  std::vector<MarkedBox> boxes;
  std::int64_t found = 0;
  std::int64_t false_alarms = 0;
  std::int64_t missed = 0;
};

MarkedScene mark_scene(const Study& study, const BoxScorer& scorer, const BoxScorer::Row& row) {
  const ClassNames& classes = study.classes;

  const auto name_of = [&](int label) { return classes.size() > 1 ? classes[label] + " " : ""; };
  const Matching matching = match_image(row.sure, objects_of(study[row.index]), scorer.settings());
  MarkedScene marked{row.index};
  for (const auto& [detection, correct] : matching.detections) {
    ++(correct ? marked.found : marked.false_alarms);
    marked.boxes.push_back({detection.corners, correct ? kFoundPen : kFalsePen,
                            fmt::format("{}{:.2f}", name_of(detection.label), detection.score)});
  }
  for (const Object& object : matching.missed) {
    ++marked.missed;
    marked.boxes.push_back({object.corners, kMissedPen, name_of(object.label)});
  }
  return marked;
}

Card scene_card(const Study& study, const MarkedScene& marked, const PixelFormat& format) {
  Image image = study.image(marked.index);
  const std::int64_t height = std::min(image.height(), kLargestShownSide);
  const std::int64_t width = std::min(image.width(), kLargestShownSide);
  const bool is_part = height < image.height() || width < image.width();
  const Point centre = marked.boxes.empty() ? Point{} : marked.boxes.back().corners[0];
  const auto start = [](double middle, std::int64_t length, std::int64_t whole) {
    return std::clamp<std::int64_t>(std::llround(middle) - (length / 2), 0, whole - length);
  };
  const std::int64_t top = start(centre.y, height, image.height());
  const std::int64_t left = start(centre.x, width, image.width());
  // The part first, so that choosing bands copies no more than that.
  image.pixels = image.pixels.narrow(1, top, height).narrow(2, left, width);
  const Picture picture = picture_of(image, format);

  Panel panel = picture_panel(
      is_part ? fmt::format("{} × {} pixels from ({}, {})", width, height, left, top) : "",
      to_unit_scale(picture.pixels, picture.range), kScenePictureSide);
  const double zoom = static_cast<double>(panel.width) / static_cast<double>(width);
  const Point origin{static_cast<double>(left), static_cast<double>(top)};
  const Bounds window{origin.x, origin.y, origin.x + static_cast<double>(width),
                      origin.y + static_cast<double>(height)};
  for (const auto& [corners, pen, label] : marked.boxes) {
    if (bounds_of(corners).meets(window) && panel.outlines.size() < kMostOutlines) {
      PanelOutline& outline = panel.outlines.emplace_back(PanelOutline{{}, pen, label});
      for (const Point corner : corners) {
        const Point shown = zoom * (corner - origin);
        outline.corners.insert(outline.corners.end(), {shown.x, shown.y});
      }
    }
  }
  return {study[marked.index].name,
          fmt::format("{} found, {} missed, {} false", marked.found, marked.missed,
                      marked.false_alarms),
          {panel}};
}

Section boxes_section(const Study& study, const BoxScorer& scorer, const PixelFormat& format) {
  std::vector<MarkedScene> scenes;
  for (const BoxScorer::Row& row : scorer.rows()) {
    scenes.push_back(mark_scene(study, scorer, row));
  }
  const auto margin = [](const MarkedScene& one) {
    return one.found - one.missed - one.false_alarms;
  };
  std::ranges::stable_sort(scenes, std::greater<>(), margin);
  Section section{.title = "Detections",
                  .note =
                      "Validation images from the best to the worst, with the detections above "
                      "their class's threshold.",
                  .legend = {{kFoundPen, "found"}, {kMissedPen, "missed"}, {kFalsePen, "false"}}};
  for (const std::int64_t rank : spread_indices(std::ssize(scenes), kShownScenes)) {
    section.cards.push_back(scene_card(study, scenes[rank], format));
  }
  return section;
}

}  // namespace

void illustrate_scores(Material& material, const Study& study, const BoxScorer& scorer,
                       const PixelFormat& format) {
  const auto [precision, recall, f1, best] = threshold_curves(scorer.judged());
  Section& curves = material.sections.emplace_back(precision_section(scorer, study.classes));
  curves.charts.push_back({.name = "threshold",
                           .title = "One threshold for all classes",
                           .x_label = "lowest score that is kept",
                           .lines = {thinned(precision), thinned(recall), thinned(f1)},
                           .marks = {{best, fmt::format("best F1 at {:.3f}", best)}},
                           .is_unit_square = true});
  material.sections.push_back(boxes_section(study, scorer, format));
}

}  // namespace fovea::detect
