#include "fovea/tasks/diffusion/scores/report_observables.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>

#include "fovea/base/text/text.h"
#include "fovea/report/charts/markup.h"
#include "fovea/tasks/diffusion/scores/field_scorer.h"
#include "fovea/workflow/report_panels.h"

namespace fovea::diffusion {
namespace {

constexpr std::int64_t kHistogramBins = 30;

/// Here and below, `is_data` is bool [events, H, W], and both fields are 0 where it is false.
LineChart value_histogram(const at::Tensor& all_generated, const at::Tensor& all_truth,
                          const at::Tensor& is_data) {
  const at::Tensor generated = all_generated.masked_select(is_data.unsqueeze(1));
  const at::Tensor truth = all_truth.masked_select(is_data);
  const auto low = truth.min().item<double>();
  const double span = std::max(truth.max().item<double>() - low, 1e-6 * std::abs(low) + 1e-30);
  // Samples may overshoot, so there is room on either side.
  const at::Tensor edges =
      at::linspace(low - (span / 10), low + (span * 1.1), kHistogramBins + 1, at::kDouble);
  const auto line = [&](const char* label, const at::Tensor& values, LineStyle style) {
    const at::Tensor counts =
        std::get<0>(at::histogram(values.flatten().nan_to_num(HUGE_VAL), edges));
    return ChartLine{label, values_of((edges.slice(0, 1) + edges.slice(0, 0, -1)) / 2),
                     values_of(100 * counts / values.numel()), style};
  };
  return {.name = "values",
          .title = "Distribution of values",
          .x_label = "value",
          .y_label = "% of cells",
          .lines = {line("generated", generated, LineStyle::solid),
                    line("true", truth, LineStyle::dashed)}};
}

LineChart mean_profile(const at::Tensor& generated, const at::Tensor& truth,
                       const at::Tensor& is_data) {
  const at::Tensor cells = is_data.flatten(0, 1).sum(0);
  const std::vector<double> columns = values_of(at::arange(truth.size(2)));
  return {.name = "profile",
          .title = "Mean over rows and events",
          .x_label = "column",
          .lines = {
              {"generated", columns, values_of(generated.mean(1).flatten(0, 1).sum(0) / cells)},
              {"true", columns, values_of(truth.flatten(0, 1).sum(0) / cells), LineStyle::dashed}}};
}

LineChart field_means(const at::Tensor& generated, const at::Tensor& truth,
                      const at::Tensor& is_data) {
  const at::Tensor cells = is_data.sum({1, 2}).clamp_min(1);
  const at::Tensor means = truth.sum({1, 2}) / cells;
  const std::vector<double> ends = {means.min().item<double>(), means.max().item<double>()};
  return {.name = "field_means",
          .title = "Mean of each field",
          .x_label = "true",
          .y_label = "generated",
          .lines = {{"equal", ends, ends, LineStyle::guide},
                    {"a sample", values_of(means.repeat_interleave(generated.size(1))),
                     values_of(generated.sum({2, 3}) / cells.unsqueeze(1)), LineStyle::dots, 0}}};
}

LineChart spread_against_error(const at::Tensor& generated, const at::Tensor& truth,
                               const at::Tensor& is_data) {
  const at::Tensor cells = is_data.sum({1, 2}).clamp_min(1);
  // The mean of few samples has an error of its own.
  const double widening = 1 + (1 / static_cast<double>(generated.size(1)));
  const at::Tensor spreads = (generated.var(1).sum({1, 2}) * widening / cells).sqrt();
  const at::Tensor errors = ((generated.mean(1) - truth).square().sum({1, 2}) / cells).sqrt();
  const std::vector<double> ends = {
      0, at::maximum(spreads, errors).nan_to_num(0, 0).max().item<double>()};
  LineChart chart{
      .name = "spread",
      .title = "Does the spread follow the error?",
      .x_label = "spread of a condition’s samples",
      .y_label = "error of their mean",
      .lines = {{"equal", ends, ends, LineStyle::guide},
                {"a condition", values_of(spreads), values_of(errors), LineStyle::dots, 0}}};
  if (errors.numel() > 2) {
    chart.note = fmt::format(
        "Both are root mean squares. The error is {} times the spread, and they correlate by {}. "
        "Above the line, the model is too sure.",
        number_text((errors.norm() / spreads.norm()).item<double>()),
        number_text(at::stack({spreads, errors}).corrcoef()[0][1].item<double>()));
  }
  return chart;
}

/// "0.145 ± 0.004".
std::string with_error(const Json& row, const std::string& key) {
  const Json& error = row[key + "_error"];
  return number_text(number_from_json(row[key])) +
         (error.is_number() ? fmt::format(" ± {:.2g}", error.get<double>()) : "");
}

/// `scores` is a PhysicsComparison's summary.
LineChart differential_flow(const Json& scores, int order) {
  const std::string name = fmt::format("v{}_pt", order);
  LineChart chart{.name = name,
                  .title = fmt::format("Flow v{} against pT", order),
                  .x_label = "pT",
                  .note = "Solid: generated. Dashed: true."};
  const Json& edges = scores["pt_edges"];
  for (const Json& row : scores["physics"]) {
    if (row["observable"] != name || chart.lines.size() == 2 * kChartColours) {
      continue;
    }
    ChartLine generated{.label = "label " + row["label"].dump(), .colour = chart.lines.size() / 2};
    ChartLine truth{.style = LineStyle::dashed, .colour = generated.colour};
    for (std::size_t bin = 0; bin + 1 < edges.size(); ++bin) {
      generated.x.push_back((edges[bin].get<double>() + edges[bin + 1].get<double>()) / 2);
      generated.y.push_back(number_from_json(row["generated"][bin]));
      truth.y.push_back(number_from_json(row["true"][bin]));
    }
    truth.x = generated.x;
    chart.lines.insert(chart.lines.end(), {generated, truth});
  }
  return chart;
}

TextTable physics_table(const Json& scores) {
  const std::vector<std::pair<std::string, std::string>> shown = {
      {"events", "Events"},
      {"multiplicity", "Multiplicity"},
      {"mean_pt", "Mean pT"},
      {"mean_pt_fluctuation", "Its fluctuation"},
      {"v2{2}", "v2{2}"},
      {"v2{4}", "v2{4}"},
      {"v3{2}", "v3{2}"},
      {"v4{2}", "v4{2}"},
      {"v5{2}", "v5{2}"},
      {"psi2_agreement", "Agreement of Ψ2"},
      {"negative_share", "Share of negative cells"}};
  TextTable table{.title = "Generated / true", .columns = {""}};
  for (const Json& row : scores["physics"]) {
    if (row["observable"] == "events") {
      table.columns.push_back("Label " + row["label"].dump());
    }
  }
  for (const auto& [name, title] : shown) {
    std::vector<std::string>& cells = table.rows.emplace_back(1, title);
    for (const Json& row : scores["physics"]) {
      if (row["observable"] == name) {
        cells.push_back(with_error(row, "generated") + " / " + with_error(row, "true"));
      }
    }
  }
  return table;
}

}  // namespace

Section observables_section(const std::vector<SampledEvent>& events, const EventShape& shape,
                            const std::optional<Grid>& grid) {
  std::vector<at::Tensor> samples;
  std::vector<at::Tensor> truths;
  std::vector<at::Tensor> masks;
  for (const SampledEvent& one : events) {
    samples.push_back(one.truth.blanked(one.samples).select(1, 0));
    truths.push_back(one.truth.blanked(one.truth.values)[0]);
    masks.push_back(one.truth.blanked(at::ones_like(one.truth.values, at::kBool))[0]);
  }
  const at::Tensor is_data = at::stack(masks);
  const at::Tensor generated = at::stack(samples).to(at::kDouble);
  const at::Tensor truth = at::stack(truths).to(at::kDouble);
  Section section{
      .title = "Observables",
      .note = fmt::format("Over {}{}; “fovea eval” takes every event.",
                          counted(std::ssize(events), "condition"),
                          shape.target_channels > 1 ? ", in the first channel" : ""),
      .charts = {spread_against_error(generated, truth, is_data),
                 value_histogram(generated, truth, is_data),
                 mean_profile(generated, truth, is_data), field_means(generated, truth, is_data)}};
  if (grid) {
    PhysicsComparison physics(cells_of_target(*grid, shape));
    for (const SampledEvent& one : events) {
      physics.add(one.truth.blanked(one.samples), one.truth.blanked(one.truth.values),
                  label_of(*one.event), one.event->group);
    }
    const Json scores = physics.summary();
    for (const int order : {2, 3, 4}) {
      section.charts.push_back(differential_flow(scores, order));
    }
    section.tables.push_back(physics_table(scores));
  }
  return section;
}

}  // namespace fovea::diffusion
