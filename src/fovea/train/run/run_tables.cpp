#include "fovea/train/run/run_tables.h"

#include <algorithm>
#include <utility>

#include "fovea/base/files/csv_writer.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

// The columns of steps.csv before those of the loss.
constexpr std::ptrdiff_t kFixedStepColumns = 4;

Metrics history_figures(const EpochRecord& record) {
  Metrics figures;
  for (const auto& [prefix, metrics] :
       {std::pair("train_", &record.train), std::pair("val_", &record.validation),
        std::pair("val_ema_", &record.ema_validation)}) {
    for (const auto& [name, value] : *metrics) {
      figures.set(prefix + name, value);
    }
  }
  return figures;
}

}  // namespace

std::string history_text(const std::vector<EpochRecord>& history) {
  Metrics columns;
  for (const EpochRecord& record : history) {
    for (const auto& [name, value] : history_figures(record)) {
      columns.set(name, value);
    }
  }
  std::vector<std::string> header = {"epoch", "step", "lr"};
  for (const auto& column : columns) {
    header.push_back(column.first);
  }
  std::string text = csv_line(header);
  for (const EpochRecord& record : history) {
    const Metrics figures = history_figures(record);
    std::vector<std::string> cells = {std::to_string(record.epoch), std::to_string(record.step),
                                      csv_number(record.lr)};
    for (const auto& column : columns) {
      cells.push_back(csv_number(figures[column.first]));
    }
    text += csv_line(cells);
  }
  return text;
}

StepTable::StepTable(Path path, std::int64_t last_step) : path_(std::move(path)) {
  if (!std::filesystem::exists(path_)) {
    return;
  }
  const std::string text = last_step > 0 ? read_file(path_) : "";
  std::size_t kept = 0;
  for (std::size_t end = text.find('\n'); end != std::string::npos; end = text.find('\n', kept)) {
    const std::vector<std::string> cells =
        split(std::string_view(text).substr(kept, end - kept), ',');
    if (kept == 0 && std::ssize(cells) > kFixedStepColumns) {
      loss_columns_.assign(cells.begin() + kFixedStepColumns, cells.end());
    } else if (parse_integer(cells.front()).value_or(last_step + 1) > last_step) {
      break;
    }
    kept = end + 1;
  }
  std::filesystem::resize_file(path_, kept);
}

void StepTable::add(const StepEvent& event) {
  if (loss_columns_.empty()) {
    std::vector<std::string> header = {"step", "epoch", "lr", "skipped"};
    for (const auto& entry : event.loss) {
      loss_columns_.push_back(entry.first);
      header.push_back(entry.first);
    }
    pending_ = csv_line(header);
  }
  std::vector<std::string> cells = {std::to_string(event.step), std::to_string(event.epoch),
                                    csv_number(event.lr),
                                    event.skipped == SkipCause::none ? "0" : "1"};
  for (const std::string& name : loss_columns_) {
    cells.push_back(csv_number(static_cast<float>(event.loss[name])));
  }
  pending_ += csv_line(cells);
  if (since_flush_.seconds() > 1) {
    flush();
  }
}

void StepTable::flush() {
  append_to_file(path_, std::exchange(pending_, {}), false);
  since_flush_.restart();
}

}  // namespace fovea
