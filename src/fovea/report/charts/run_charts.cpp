#include "fovea/report/charts/run_charts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "fovea/base/text.h"
#include "fovea/report/charts/markup.h"
#include "fovea/report/metric_names.h"

namespace fovea {
namespace {

constexpr std::size_t kMostCurvePoints = 600;
constexpr std::int64_t kMostEpochMarks = 24;

/// The rows of a column that have a value.
ChartLine table_line(const NumberTable& table, const std::string& axis, const std::string& name) {
  const std::vector<double>& places = table.column(axis);
  const std::vector<double>& values = table.column(name);
  ChartLine line;
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (std::isfinite(values[row])) {
      line.x.push_back(places[row]);
      line.y.push_back(values[row]);
    }
  }
  return line;
}

/// The lowest and the highest point of each stretch, which draw as all the points would.
ChartLine extremes_of(const ChartLine& line) {
  const std::size_t count = line.y.size();
  if (count <= 2 * kMostCurvePoints) {
    return line;
  }
  ChartLine kept{.label = line.label, .style = line.style, .colour = line.colour};
  const auto start_of = [&](std::size_t stretch) {
    return line.y.begin() + static_cast<std::ptrdiff_t>(stretch * count / kMostCurvePoints);
  };
  for (std::size_t stretch = 0; stretch < kMostCurvePoints; ++stretch) {
    const auto [lowest, highest] = std::minmax_element(start_of(stretch), start_of(stretch + 1));
    for (const auto point : {std::min(lowest, highest), std::max(lowest, highest)}) {
      kept.x.push_back(line.x[point - line.y.begin()]);
      kept.y.push_back(*point);
    }
  }
  return kept;
}

/// The mean over a window about each point. The window narrows towards the start, where the loss
/// falls fastest, and so the curve has no lag.
ChartLine smoothed(const ChartLine& line) {
  const std::size_t count = line.y.size();
  std::vector<double> sums = {0};
  for (const double value : line.y) {
    sums.push_back(sums.back() + value);
  }
  const std::size_t points = std::min(count, kMostCurvePoints);
  ChartLine smooth;
  for (std::size_t point = 0; point < points; ++point) {
    const std::size_t centre = point * (count - 1) / std::max<std::size_t>(points - 1, 1);
    const std::size_t reach = std::min(2 + (count / 60), (centre + 1) / 2);
    const std::size_t end = std::min(centre + reach + 1, count);
    smooth.x.push_back(line.x[centre]);
    smooth.y.push_back((sums[end] - sums[centre - reach]) /
                       static_cast<double>(end - centre + reach));
  }
  return smooth;
}

/// Above this a loss counts as an outlier: as far beyond the middle nine tenths as twice their
/// span.
double outlier_fence(std::vector<double> values) {
  const auto quantile = [&](std::ptrdiff_t twentieths) {
    const auto at = values.begin() + ((std::ssize(values) - 1) * twentieths / 20);
    std::ranges::nth_element(values, at);
    return *at;
  };
  const double low = quantile(1);
  const double high = quantile(19);
  return values.size() < 5 ? std::numeric_limits<double>::infinity()
                           : high + std::max(2 * (high - low), 0.1 * std::abs(high));
}

std::vector<ChartMark> epoch_marks(const NumberTable& history) {
  const std::vector<double>& epochs = history.column("epoch");
  const std::vector<double>& steps = history.column("step");
  std::int64_t stride = 1;
  for (int round = 0; std::ssize(epochs) > stride * kMostEpochMarks; ++round) {
    stride = round % 3 == 1 ? stride * 5 / 2 : stride * 2;
  }
  std::vector<ChartMark> marks;
  for (std::size_t row = 0; row < epochs.size(); ++row) {
    const auto epoch = static_cast<std::int64_t>(epochs[row]);
    // A run that was made longer has a row inside an epoch too.
    if (epoch % stride == 0 && (row + 1 == epochs.size() || epochs[row + 1] != epochs[row])) {
      marks.push_back({steps[row], fmt::format("{}{}", marks.empty() ? "epoch " : "", epoch)});
    }
  }
  return marks;
}

/// A column of history.csv, such as "val_ema_psnr_x2".
struct HistoryColumn {
  std::string name;
  bool is_training = false;
  bool is_ema = false;
  MetricName parts;
};

/// Without those that repeat another: a baseline's EMA, and the first of several scales.
std::vector<HistoryColumn> metric_columns(const NumberTable& history) {
  std::vector<HistoryColumn> columns;
  for (const std::string& name : history.names) {
    for (const std::string prefix : {"train_", "val_ema_", "val_"}) {
      if (name.starts_with(prefix)) {
        columns.push_back({name, prefix == "train_", prefix == "val_ema_",
                           parse_metric_name(name.substr(prefix.size()))});
        break;
      }
    }
  }
  std::erase_if(columns, [&](const HistoryColumn& column) {
    return (column.is_ema && !column.parts.baseline.empty()) ||
           std::ranges::any_of(history.names, [&](const std::string& other) {
             return other.starts_with(column.name + "_x") &&
                    !parse_metric_name(other).scale.empty();
           });
  });
  return columns;
}

LineChart& chart_of_metric(std::vector<LineChart>& charts, const std::string& metric,
                           const std::string& axis) {
  const auto found = std::ranges::find(charts, metric, &LineChart::name);
  return found != charts.end()
             ? *found
             : charts.emplace_back(
                   LineChart{.name = metric,
                             .title = metric == "lr" ? "Learning rate" : metric_title(metric),
                             .x_label = axis,
                             .y_label = metric_unit(metric)});
}

void add_history_line(LineChart& chart, const NumberTable& history, const std::string& column,
                      ChartLine look) {
  ChartLine line = extremes_of(table_line(history, chart.x_label, column));
  if (!line.x.empty()) {
    look.x = std::move(line.x);
    look.y = std::move(line.y);
    chart.lines.push_back(std::move(look));
  }
}

ChartLine look_of_column(const HistoryColumn& column) {
  const auto& [metric, baseline, scale] = column.parts;
  if (scale.empty()) {
    if (!baseline.empty()) {
      return {.label = baseline, .style = LineStyle::dashed, .colour = kChartColours - 1};
    }
    if (column.is_ema) {
      return {.label = "validation, EMA", .colour = 2};
    }
    return {.label = column.is_training ? "training" : "validation",
            .colour = column.is_training ? 0 : 1};
  }
  const auto factor = static_cast<std::size_t>(parse_integer(scale.substr(1)).value_or(0));
  return {.label = trim(scale + " " + (column.is_ema ? "EMA" : baseline)),
          .style = baseline.empty() ? LineStyle::solid : LineStyle::dashed,
          .colour = factor + kChartColours - 2 + (column.is_ema ? 3 : 0)};
}

/// Drops the charts that show nothing, and puts the goal first, then the loss, and the rate last.
std::vector<LineChart> in_reading_order(std::vector<LineChart> charts, const std::string& goal) {
  std::erase_if(charts, [](const LineChart& chart) {
    const auto is_all_zero = [](const ChartLine& line) {
      return std::ranges::count(line.y, 0.0) == std::ssize(line.y);
    };
    return chart.lines.empty() ||
           (metric_direction(chart.name) == 0 && std::ranges::all_of(chart.lines, is_all_zero));
  });
  std::ranges::stable_sort(charts, {}, [&](const LineChart& chart) {
    return std::tuple(chart.name != goal, chart.name != "loss", chart.name == "lr");
  });
  return charts;
}

}  // namespace

std::vector<LabelledFit> labelled_fits(const RunRecord& run) {
  std::vector<LabelledFit> fits;
  for (const FitRecord& fit : run.fits) {
    fits.push_back({&fit, fit.name, fits.size()});
  }
  return fits;
}

std::optional<LineChart> step_loss_chart(const std::vector<LabelledFit>& fits) {
  LineChart chart{
      .name = "loss_per_step", .title = "Loss per step", .x_label = "step", .y_label = "loss"};
  const bool is_alone = fits.size() == 1;
  std::int64_t clamped = 0;
  std::int64_t skipped = 0;
  for (const auto& [fit, label, colour] : fits) {
    skipped += std::ranges::count(fit->steps.column("skipped"), 1.0);
    ChartLine line = table_line(fit->steps, "step", "loss");
    if (line.y.empty()) {
      continue;
    }
    const double fence = outlier_fence(line.y);
    for (double& value : line.y) {
      clamped += value > fence ? 1 : 0;
      value = std::min(value, fence);
    }
    const ChartLine smooth = smoothed(line);
    if (is_alone) {
      chart.lines.push_back(extremes_of({"each step", line.x, line.y, LineStyle::faint, colour}));
      chart.marks = epoch_marks(fit->history);
    }
    chart.lines.push_back(
        {is_alone ? "smoothed" : label, smooth.x, smooth.y, LineStyle::solid, colour});
  }
  chart.title += is_alone ? "" : ", smoothed";
  chart.note = trim((clamped > 0 ? counted(clamped, "outlier") + " clamped. " : "") +
                    (skipped > 0 ? counted(skipped, "step") + " skipped." : ""));
  return chart.lines.empty() ? std::nullopt : std::optional(chart);
}

std::vector<LineChart> epoch_charts(const RunRecord& run) {
  if (run.has_folds()) {
    return overlaid_epoch_charts(labelled_fits(run), run.goal, "epoch");
  }
  const auto& [name, steps, history] = run.fits.front();
  std::vector<LineChart> charts;
  for (const HistoryColumn& column : metric_columns(history)) {
    LineChart& chart = chart_of_metric(charts, column.parts.metric, "epoch");
    add_history_line(chart, history, column.name, look_of_column(column));
    if (run.stage == RunStage::finished && run.log.chosen_epoch > 0) {
      chart.marks = {{static_cast<double>(run.log.chosen_epoch), "chosen"}};
    }
  }
  const bool has_epochs = history.rows() > 1;
  add_history_line(chart_of_metric(charts, "lr", has_epochs ? "epoch" : "step"),
                   has_epochs ? history : steps, "lr", {});
  return in_reading_order(std::move(charts), run.goal);
}

std::vector<LineChart> overlaid_epoch_charts(const std::vector<LabelledFit>& fits,
                                             const std::string& goal, const std::string& axis) {
  std::vector<LineChart> charts;
  for (const auto& [fit, label, colour] : fits) {
    const ChartLine look{.label = label, .colour = colour};
    const bool validates = !fit->history.column("val_loss").empty();
    for (const auto& [name, is_training, is_ema, parts] : metric_columns(fit->history)) {
      if (is_training == validates || !parts.baseline.empty()) {
        continue;
      }
      const std::string metric = parts.metric + (parts.scale.empty() ? "" : "_" + parts.scale);
      LineChart& chart = chart_of_metric(charts, is_training ? name : metric, axis);
      chart.title = metric_title(metric) + (is_training ? ", training" : ", validation");
      chart.note = is_ema ? "Dashed: the EMA of the weights." : chart.note;
      add_history_line(chart, fit->history, name,
                       is_ema ? ChartLine{.style = LineStyle::dashed, .colour = colour} : look);
    }
    add_history_line(chart_of_metric(charts, "lr", axis), fit->history, "lr", look);
  }
  return in_reading_order(std::move(charts), goal);
}

}  // namespace fovea
