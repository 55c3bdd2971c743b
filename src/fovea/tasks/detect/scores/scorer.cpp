#include "fovea/tasks/detect/scores/scorer.h"

#include <algorithm>
#include <numeric>

#include "fovea/tasks/detect/data/annotation.h"

namespace fovea::detect {
namespace {

/// Upright, with each of its sides at the median of the boxes' own.
Quad median_box(std::vector<Bounds> boxes) {
  const auto middle = boxes.begin() + std::ssize(boxes) / 2;
  Bounds median;
  for (const auto side : {&Bounds::left, &Bounds::top, &Bounds::right, &Bounds::bottom}) {
    std::ranges::nth_element(boxes, middle, {}, side);
    median.*side = std::invoke(side, *middle);
  }
  return corners_of(median);
}

}  // namespace

std::vector<MetricInfo> BoxScorer::declared() const {
  return {{.name = "map", .title = "mAP", .unit = "%", .share_of = 100},
          // For the table of classes.
          {.name = "ap", .title = "AP", .unit = "%", .shown = false},
          {.name = "recall", .title = "Recall", .unit = "%", .shown = false}};
}

void BoxScorer::add(std::int64_t index, const Fields& predicted) {
  rows_.push_back({index, detections_in(predicted["boxes"])});
  limit_.add(study_[index], predicted);
}

std::vector<ClassVerdicts> BoxScorer::judge(
    const std::function<const Detections&(const Row&)>& found) const {
  // Equal scores rank in the study's order, however the cases came.
  std::vector<std::uint32_t> order(rows_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::uint32_t row) { return rows_[row].index; });
  std::vector<ClassVerdicts> judged(study_.classes.size());
  for (const std::uint32_t row : order) {
    judge_image(judged, row, found(rows_[row]), objects_of(study_[rows_[row].index]), settings_);
  }
  sort_verdicts(judged);
  return judged;
}

void BoxScorer::finish() { judged_ = judge(&Row::found); }

Metrics BoxScorer::metrics(std::span<const double> counts) const {
  return {{"map", mean_ap(judged_, counts, settings_)}};
}

bool BoxScorer::counts_towards(const std::string& /*metric*/, std::int64_t row) const {
  return !objects_of(study_[rows_[row].index]).empty();
}

Baseline BoxScorer::baseline() const {
  std::map<int, std::vector<Bounds>> by_class;
  for (const Row& row : rows_) {
    for (const Object& object : objects_of(study_[row.index])) {
      by_class[object.label].push_back(bounds_of(object.corners));
    }
  }
  Detections guess;
  for (const auto& [label, boxes] : by_class) {
    guess.push_back({median_box(boxes), label, 1});
  }
  const std::vector<ClassVerdicts> judged =
      judge([&](const Row&) -> const Detections& { return guess; });
  return {"the median box",
          {{"map", mean_ap(judged, std::vector<double>(rows_.size(), 1), settings_)}}};
}

void BoxScorer::describe(Json& result, const Resampling& /*resampling*/, Findings& findings) const {
  const std::vector<double> once(rows_.size(), 1);
  Json& table = result["classes"] = Json::object();
  for (std::size_t label = 0; label < judged_.size(); ++label) {
    const ClassVerdicts& own = judged_[label];
    const auto hits =
        static_cast<double>(std::ranges::count(own.verdicts, true, &Verdict::correct));
    const std::size_t objects = own.object_images.size();
    table[study_.classes[label]] = {
        {"ap", json_number(average_precision(own, once, settings_))},
        {"recall",
         json_number(objects > 0 ? 100 * (hits / static_cast<double>(objects)) : kUndefined)},
        {"objects", objects},
        {"detections", own.detections}};
  }
  append(findings, limit_.findings());
}

}  // namespace fovea::detect
