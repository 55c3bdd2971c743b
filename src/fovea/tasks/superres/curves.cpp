#include "fovea/base/text.h"
#include "fovea/io/table.h"
#include "fovea/report/line_chart.h"
#include "fovea/tasks/superres/commands.h"

namespace fovea::superres {
namespace {

/// Adds the column against the epoch, without the epochs that lack it, if the history has it.
void add_history_line(LineChart& chart, const Table& history, const std::string& column_name,
                      ChartLine line) {
  const std::optional<std::size_t> column = history.find_column(column_name);
  if (!column) {
    return;
  }
  const std::size_t epoch = history.column("epoch");
  for (const TableRow& row : history.rows) {
    if (const std::optional<double> value = parse_real(row.cells[*column])) {
      line.x.push_back(parse_real(row.cells[epoch]).value_or(kUndefined));
      line.y.push_back(*value);
    }
  }
  chart.lines.push_back(line);
}

LineChart psnr_chart(const Table& history, const std::vector<int>& scales, Convention convention) {
  LineChart chart{
      .title = fmt::format("Validation PSNR, {} convention", convention_name(convention)),
      .x_label = "epoch",
      .y_label = "dB"};
  for (std::size_t position = 0; position < scales.size(); ++position) {
    const std::string scale = fmt::format("x{}", scales[position]);
    const std::string ending = scales.size() > 1 ? "_" + scale : "";
    add_history_line(chart, history, "val_psnr" + ending, {.label = scale, .colour = position});
    add_history_line(chart, history, "val_ema_psnr" + ending,
                     {.label = scale + " EMA", .colour = position + scales.size()});
    add_history_line(chart, history, "val_bicubic_psnr" + ending,
                     {.label = scale + " bicubic", .dashed = true, .colour = position});
  }
  return chart;
}

}  // namespace

void write_curves(const Path& run, const std::vector<int>& scales, Convention convention) {
  const Path file = run / "history.csv";
  if (!std::filesystem::exists(file) || split(trim(read_file(file)), '\n').size() < 2) {
    return;
  }
  const Table history = read_table(file, {"epoch"});
  if (const LineChart chart = psnr_chart(history, scales, convention); !chart.lines.empty()) {
    write_file(run / "plots" / "psnr.svg", chart_svg(chart));
  }
  for (const std::string& column : history.columns) {
    if (column.starts_with("train_loss")) {
      const std::string name = column.substr(column.find('_') + 1);
      LineChart chart{.title = name, .x_label = "epoch", .y_label = "mean"};
      add_history_line(chart, history, column, {.label = "training"});
      add_history_line(chart, history, "val_" + name, {.label = "validation"});
      write_file(run / "plots" / (name + ".svg"), chart_svg(chart));
    }
  }
}

}  // namespace fovea::superres
