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
          {.name = "map_50_95", .title = "mAP over IoU 0.5 to 0.95", .unit = "%", .share_of = 100},
          {.name = "count_error", .title = "Error of an image's counts", .direction = -1},
          // For the table of classes.
          {.name = "ap_50_95", .title = "AP 0.5 to 0.95", .unit = "%", .shown = false},
          {.name = "ap", .title = "AP", .unit = "%", .shown = false},
          {.name = "recall", .title = "Recall", .unit = "%", .shown = false}};
}

void BoxScorer::add(std::int64_t index, const Fields& predicted) {
  const Detections found = detections_in(predicted["boxes"]);
  rows_.push_back({index, found, sure_boxes(found, thresholds_in(predicted))});
  counts_.add(rows_.back().sure, objects_of(study_[index]), settings_);
  limit_.add(study_[index], predicted);
}

std::vector<std::uint32_t> BoxScorer::rows_in_order() const {
  std::vector<std::uint32_t> order(rows_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::uint32_t row) { return rows_[row].index; });
  return order;
}

void BoxScorer::finish() {
  judged_.assign(study_.classes.size(), {});
  coco_ = CocoPrecision(study_.classes.size());
  for (const std::uint32_t row : rows_in_order()) {
    const Objects& truth = objects_of(study_[rows_[row].index]);
    judge_image(judged_, row, rows_[row].found, truth, settings_);
    coco_.add(row, rows_[row].found, truth, settings_);
  }
  sort_verdicts(judged_);
  coco_.finish();
}

Metrics BoxScorer::metrics(std::span<const double> counts) const {
  return {{"map", mean_ap(judged_, counts, settings_)},
          {"map_50_95", coco_.mean(counts)},
          {"count_error", counts_.mean(counts)}};
}

bool BoxScorer::counts_towards(const std::string& metric, std::int64_t row) const {
  return metric == "count_error" || !objects_of(study_[rows_[row].index]).empty();
}

Baseline BoxScorer::baseline() const {
  // By class, and then by the rank of their image.
  std::map<int, std::map<std::size_t, Objects>> by_class;
  const std::vector<std::uint32_t> order = rows_in_order();
  for (std::size_t rank = 0; rank < order.size(); ++rank) {
    for (const Object& object : objects_of(study_[rows_[order[rank]].index])) {
      by_class[object.label][rank].push_back(object);
    }
  }
  // The guess is wrong in each image without its class. A run of those is one verdict that counts
  // as many, or the cost would be images times classes. All other images count once.
  constexpr std::uint32_t kOnce = 0;
  const auto mean_ap_with = [&](const ScoringSettings& settings) {
    std::vector<double> counts = {1};
    std::vector<ClassVerdicts> judged(study_.classes.size());
    for (const auto& [label, images] : by_class) {
      std::vector<Bounds> boxes;
      for (const auto& image : images) {
        for (const Object& object : image.second) {
          boxes.push_back(bounds_of(object.corners));
        }
      }
      const Detections guess = {{median_box(boxes), label, 1}};
      std::size_t next = 0;
      for (const auto& [rank, objects] : images) {
        judged[label].verdicts.push_back({1, static_cast<std::uint32_t>(counts.size()), false});
        counts.push_back(static_cast<double>(rank - next));
        judge_image(judged, kOnce, guess, objects, settings);
        next = rank + 1;
      }
    }
    return mean_ap(judged, counts, settings);
  };
  // With one box in an image, both procedures match alike.
  double coco_sum = 0;
  for (int step = 0; step < 10; ++step) {
    coco_sum += mean_ap_with({"coco", 0.5 + (0.05 * step), settings_.count_difficult});
  }
  return {"the median box",
          {{"map", mean_ap_with(settings_)},
           {"map_50_95", coco_sum / 10},
           {"count_error", counts_.of_medians()}}};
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
        {"ap_50_95", json_number(coco_.of_class(label, once))},
        {"recall",
         json_number(objects > 0 ? 100 * (hits / static_cast<double>(objects)) : kUndefined)},
        {"objects", objects},
        {"detections", own.detections},
        {"counted", counts_.counted(static_cast<int>(label))},
        {"count_error", counts_.of_class(static_cast<int>(label))}};
  }
  if (result["scored"] == "val") {
    result["metric_info"]["count_error"]["title"] = "Error of an image's counts (optimistic)";
  }
  append(findings, limit_.findings());
}

}  // namespace fovea::detect
