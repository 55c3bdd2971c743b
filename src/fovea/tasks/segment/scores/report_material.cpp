#include "fovea/tasks/segment/scores/report_material.h"

#include <algorithm>
#include <cmath>

#include "fovea/tasks/segment/data/reader.h"
#include "fovea/tasks/segment/model/segmenter.h"
#include "fovea/tasks/segment/scores/outlines.h"
#include "fovea/tasks/segment/scores/scorer.h"
#include "fovea/workflow/report_panels.h"

namespace fovea::segment {
namespace {

constexpr std::int64_t kImageSide = 480;
constexpr std::int64_t kVolumeSide = 240;
constexpr std::size_t kMostLegendEntries = 24;

struct ShownCase {
  std::int64_t index;
  std::string note;
};

std::vector<ShownCase> shown_cases(const Illustration& run, const MaskScorer* scorer) {
  std::vector<std::pair<double, std::int64_t>> ranked;
  for (std::size_t row = 0; scorer != nullptr && row < scorer->cases().size(); ++row) {
    const Metrics own =
        pooled_metrics({scorer->cases()[row]}, std::array{1.0}, labels_of(run.study).are_instances);
    if (!std::isnan(own.begin()->second)) {
      ranked.emplace_back(own.begin()->second, run.indices[row]);
    }
  }
  if (ranked.empty()) {
    return {{run.indices.front(), scorer == nullptr
                                      ? "A training case, as the run has no validation data"
                                      : "No case has a label"}};
  }
  std::ranges::sort(ranked, std::greater());
  const std::vector<std::int64_t> ranks = spread_indices(std::ssize(ranked), 3);
  std::vector<ShownCase> shown;
  for (const std::int64_t rank : ranks) {
    shown.push_back(
        {ranked[rank].second,
         fmt::format("The {}: {} {:.3f}",
                     rank == 0              ? "best"
                     : rank == ranks.back() ? "worst"
                                            : "median",
                     labels_of(run.study).are_instances ? "matched" : "Dice", ranked[rank].first)});
  }
  return shown;
}

Card outline_card(const Illustration& run, const ShownCase& shown) {
  const LabelSet& labels = labels_of(run.study);
  const auto& model = dynamic_cast<const Segmenter&>(run.model_of(shown.index));
  const std::int64_t side = run.study[shown.index].facts().frames > 1 ? kVolumeSide : kImageSide;
  const std::vector<at::Tensor> masks = {read_truth(run.study, shown.index, labels).labels,
                                         model.segment(run.study, shown.index)[kMaskField]};
  Card card{run.study[shown.index].name, shown.note};
  for (const Plane& plane : planes_of(run.study, shown.index, masks, side)) {
    if (plane.name.empty()) {
      card.panels.push_back(picture_panel("image", plane.picture, side));
    }
    for (const std::size_t mask : {0, 1}) {
      card.panels.push_back(
          picture_panel(fmt::format("{}{}{}", plane.name, plane.name.empty() ? "" : ": ",
                                    mask == 0 ? "truth" : "ours"),
                        with_outlines(plane.picture, plane.labels[mask], labels), side));
    }
  }
  return card;
}

std::vector<LineChart> size_charts(const Illustration& run, const MaskScorer& scorer) {
  const bool are_instances = labels_of(run.study).are_instances;
  std::map<std::int64_t, ChartLine> by_class;
  for (std::size_t row = 0; row < scorer.cases().size(); ++row) {
    const CaseScore& scored = scorer.cases()[row];
    const double voxel = are_instances ? 1 : scorer.unit_of(run.indices[row]).voxel;
    for (const auto& [value, own] : scored.classes) {
      const Overlap& sizes = are_instances ? scored.objects : own.voxels;
      ChartLine& line = by_class
                            .try_emplace(value, ChartLine{.label = scorer.class_name(value),
                                                          .style = LineStyle::dots})
                            .first->second;
      line.x.push_back(static_cast<double>(sizes.truth) * voxel);
      line.y.push_back(static_cast<double>(sizes.found) * voxel);
    }
  }
  std::vector<ChartLine> lines;
  std::ranges::transform(by_class, std::back_inserter(lines),
                         [](const auto& entry) { return entry.second; });
  const std::string unit = are_instances ? "objects" : scorer.unit_of(run.indices.front()).name;
  std::vector<LineChart> charts = spread_over_charts({.name = "sizes",
                                                      .title = are_instances ? "Counts" : "Sizes",
                                                      .x_label = "true, " + unit,
                                                      .y_label = "predicted, " + unit},
                                                     lines);
  for (LineChart& chart : charts) {
    std::vector<double> truths;
    for (const ChartLine& line : chart.lines) {
      truths.insert(truths.end(), line.x.begin(), line.x.end());
    }
    const auto [least, most] = std::ranges::minmax(truths);
    chart.lines.push_back({.x = {least, most}, .y = {least, most}, .style = LineStyle::guide});
  }
  return charts;
}

}  // namespace

void add_report_sections(const Illustration& run, Material& material) {
  const auto* scorer = dynamic_cast<const MaskScorer*>(run.scorer);
  const LabelSet& labels = labels_of(run.study);
  const std::vector<ShownCase> shown = shown_cases(run, scorer);
  Section outlines{
      .title = "Outlines",
      .note = fmt::format(
          "The plan is {}.",
          describe(dynamic_cast<const Segmenter&>(run.model_of(shown.front().index)).spec()))};
  for (std::size_t position = 0;
       !labels.are_instances && position < std::min(labels.values.size(), kMostLegendEntries);
       ++position) {
    const Colour colour = label_colour(labels, labels.values[position]);
    outlines.legend.push_back(
        {{static_cast<std::uint32_t>((colour[0] << 16) + (colour[1] << 8) + colour[2])},
         labels.names[position]});
  }
  for (const ShownCase& one : shown) {
    outlines.cards.push_back(outline_card(run, one));
  }
  material.sections.push_back(std::move(outlines));
  if (scorer != nullptr) {
    material.sections.push_back(
        {.title = "Predicted against true size",
         .note = "Each point is one case. On the dashed line the two are equal.",
         .charts = size_charts(run, *scorer)});
  }
}

}  // namespace fovea::segment
