#include "fovea/report/charts/run_charts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "fovea/base/text/text.h"
#include "fovea/report/charts/markup.h"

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

/// A column of history.csv, such as "val_ema_psnr".
struct HistoryColumn {
  std::string name;
  bool is_training = false;
  bool is_ema = false;
  DeclaredMetric metric;
};

/// Without a baseline's EMA, which repeats the baseline.
std::vector<HistoryColumn> metric_columns(const NumberTable& history,
                                          const DeclaredMetrics& declared) {
  std::vector<HistoryColumn> columns;
  for (const std::string& name : history.names) {
    for (const std::string prefix : {"train_", "val_ema_", "val_"}) {
      if (name.starts_with(prefix)) {
        columns.push_back({name, prefix == "train_", prefix == "val_ema_",
                           declaration_of(declared, name.substr(prefix.size()))});
        break;
      }
    }
  }
  std::erase_if(columns, [](const HistoryColumn& column) {
    return column.is_ema && !column.metric.baseline_of.empty();
  });
  return columns;
}

LineChart& chart_of_metric(std::vector<LineChart>& charts, const DeclaredMetric& metric,
                           const std::string& axis) {
  const auto found = std::ranges::find(charts, metric.name, &LineChart::name);
  return found != charts.end() ? *found
                               : charts.emplace_back(LineChart{.name = metric.name,
                                                               .title = metric.title,
                                                               .x_label = axis,
                                                               .y_label = metric.unit});
}

DeclaredMetric learning_rate_metric() { return {.name = "lr", .title = "Learning rate"}; }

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
  if (!column.metric.baseline_of.empty()) {
    return {.label = column.metric.title, .style = LineStyle::dashed, .colour = kChartColours - 1};
  }
  if (column.is_ema) {
    return {.label = "validation, EMA", .colour = 2};
  }
  return {.label = column.is_training ? "training" : "validation",
          .colour = column.is_training ? 0 : 1};
}

/// Drops the charts that show nothing new, and puts the goal first, then the loss, and the
/// learning rate last.
std::vector<LineChart> in_reading_order(const std::vector<LineChart>& charts,
                                        const std::string& goal, const DeclaredMetrics& declared) {
  const auto is_all_zero = [](const ChartLine& line) {
    return std::ranges::count(line.y, 0.0) == std::ssize(line.y);
  };
  std::vector<LineChart> kept;
  for (const LineChart& chart : charts) {
    if (chart.lines.empty()) {
      continue;
    }
    const auto is_repeated_by = [&](const LineChart& other) {
      return declaration_of(declared, other.name).is_shown && !other.lines.empty() &&
             other.lines.front().y == chart.lines.front().y;
    };
    const bool is_score = chart.name == goal || declaration_of(declared, chart.name).is_shown;
    const bool is_idle = std::ranges::all_of(chart.lines, is_all_zero) ||
                         std::ranges::any_of(charts, is_repeated_by);
    if (is_score || chart.name == "loss" || !is_idle) {
      kept.push_back(chart);
    }
  }
  std::ranges::stable_sort(kept, {}, [&](const LineChart& chart) {
    return std::tuple(chart.name != goal, chart.name != "loss", chart.name == "lr");
  });
  return kept;
}

/// At the epoch that `chosen` ends with, as "the EMA at epoch 3" does.
std::vector<ChartMark> chosen_epoch_marks(const Json& result) {
  const std::vector<std::string> words =
      split(result.is_object() ? result.value("chosen", "") : "", ' ');
  const bool names_epoch = words.size() >= 2 && words[words.size() - 2] == "epoch";
  const std::optional<double> epoch = names_epoch ? parse_real(words.back()) : std::nullopt;
  return epoch ? std::vector<ChartMark>{{*epoch, "chosen"}} : std::vector<ChartMark>();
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
    return overlaid_epoch_charts(labelled_fits(run), run.goal, run.declared);
  }
  const auto& [name, steps, history] = run.fits.front();
  std::vector<LineChart> charts;
  for (const HistoryColumn& column : metric_columns(history, run.declared)) {
    const std::string& other = column.metric.baseline_of;
    LineChart& chart = chart_of_metric(
        charts, other.empty() ? column.metric : declaration_of(run.declared, other), "epoch");
    add_history_line(chart, history, column.name, look_of_column(column));
    chart.marks = chosen_epoch_marks(run.result);
  }
  const bool has_epochs = history.rows() > 1;
  add_history_line(chart_of_metric(charts, learning_rate_metric(), has_epochs ? "epoch" : "step"),
                   has_epochs ? history : steps, "lr", {});
  return in_reading_order(charts, run.goal, run.declared);
}

std::vector<LineChart> overlaid_epoch_charts(const std::vector<LabelledFit>& fits,
                                             const std::string& goal,
                                             const DeclaredMetrics& declared) {
  std::vector<LineChart> charts;
  for (const auto& [fit, label, colour] : fits) {
    const ChartLine look{.label = label, .colour = colour};
    const bool validates = !fit->history.column("val_loss").empty();
    for (auto& [name, is_training, is_ema, metric] : metric_columns(fit->history, declared)) {
      if (is_training == validates || !metric.baseline_of.empty()) {
        continue;
      }
      metric.name = is_training ? name : metric.name;
      metric.title += is_training ? ", training" : ", validation";
      LineChart& chart = chart_of_metric(charts, metric, "epoch");
      chart.note = is_ema ? "Dashed: the EMA of the weights." : chart.note;
      add_history_line(chart, fit->history, name,
                       is_ema ? ChartLine{.style = LineStyle::dashed, .colour = colour} : look);
    }
    add_history_line(chart_of_metric(charts, learning_rate_metric(), "epoch"), fit->history, "lr",
                     look);
  }
  return in_reading_order(charts, goal, declared);
}

}  // namespace fovea
