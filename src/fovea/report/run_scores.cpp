#include "fovea/report/run_scores.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "fovea/base/text.h"
#include "fovea/report/charts/markup.h"
#include "fovea/report/metric_names.h"

namespace fovea {
namespace {

bool holds_metrics(const Json& value) {
  return value.is_object() && value.contains("metrics") && value["metrics"].is_object() &&
         value.contains("samples") && value["samples"].is_number();
}

std::vector<MetricScore> scores_in(const Json& result) {
  std::vector<MetricScore> scores;
  const Json intervals = result.value("intervals", Json());
  for (const auto& item : result["metrics"].items()) {
    MetricScore& score =
        scores.emplace_back(MetricScore{item.key(), number_from_json(item.value())});
    if (intervals.contains(item.key())) {
      for (const Json& end : intervals[item.key()]) {
        score.interval.push_back(number_from_json(end));
      }
    }
  }
  return scores;
}

RunScores latest_scores(const RunRecord& run) {
  const bool ema_chooses = run.setting("choose-with") == "ema";
  for (auto fit = run.fits.rbegin(); fit != run.fits.rend(); ++fit) {
    const NumberTable& history = fit->history;
    std::string prefix = history.column("val_loss").empty() ? "train_" : "val_";
    prefix = ema_chooses && !history.column("val_ema_loss").empty() ? "val_ema_" : prefix;
    const std::vector<double>& losses = history.column(prefix + "loss");
    for (std::size_t row = losses.size(); row-- > 0;) {
      if (std::isnan(losses[row])) {
        continue;
      }
      RunScores latest{.basis = fmt::format("Epoch {:.0f}{}{}, {}.", history.column("epoch")[row],
                                            run.has_folds() ? " of " + fit->name : "",
                                            prefix == "val_ema_" ? " (EMA)" : "",
                                            prefix == "train_"
                                                ? "on the training data: nothing has been validated"
                                                : "the latest to be validated")};
      for (const std::string& name : history.names) {
        if (name.starts_with(prefix) && !name.starts_with(prefix + "ema_")) {
          latest.scores.push_back({name.substr(prefix.size()), history.column(name)[row]});
        }
      }
      return latest;
    }
  }
  return {.basis = "No epoch has finished."};
}

RunScores final_scores(const RunRecord& run) {
  const std::string samples = counted(run.result["samples"].get<std::int64_t>(), "sample");
  const std::string choice = run.log.choice.empty() ? "" : fmt::format(" ({})", run.log.choice);
  return {run.has_folds()
              ? fmt::format("Out-of-fold predictions for {}, from {}.", samples,
                            counted(std::ssize(run.fits), "fold"))
              : fmt::format("The chosen model{} on the validation data, {}.", choice, samples),
          scores_in(run.result)};
}

std::string cell_text(const Json& value) {
  if (value.is_number() || value.is_null()) {
    return number_text(number_from_json(value));
  }
  if (value.is_string()) {
    return value.get<std::string>();
  }
  std::vector<std::string> parts;
  for (const auto& item : value.items()) {
    parts.push_back(value.is_primitive()
                        ? value.dump()
                        : (value.is_object() ? item.key() + " " : "") + cell_text(item.value()));
  }
  return join(parts, ", ");
}

std::string column_title(const std::string& name) {
  const std::string unit = metric_unit(name);
  return metric_title(name) + (unit.empty() ? "" : ", " + unit);
}

/// `records` is an object or a list of objects, which become the rows.
TextTable table_of_records(const std::string& name, const Json& records) {
  TextTable table{.title = metric_title(name), .columns = {""}};
  for (const auto& record : records.items()) {
    Json cells = record.value();
    if (holds_metrics(cells)) {
      cells = {{"samples", cells["samples"]}};
      cells.update(record.value()["metrics"]);
    }
    std::vector<std::string> row = {records.is_array() ? std::to_string(table.rows.size() + 1)
                                                       : record.key()};
    for (const auto& cell : cells.items()) {
      row.push_back(cell_text(cell.value()));
      if (table.rows.empty()) {
        table.columns.push_back(column_title(cell.key()));
      }
    }
    table.rows.push_back(row);
  }
  return table;
}

TextTable table_of_scores(const std::string& name, const Json& result) {
  TextTable table{.title = fmt::format("{} ({})", metric_title(name), cell_text(result["samples"])),
                  .columns = {"", "Value", "95 % interval"}};
  for (const MetricScore& score : scores_in(result)) {
    table.rows.push_back(
        {column_title(score.name), number_text(score.value), interval_text(score)});
  }
  return table;
}

bool holds_records(const Json& value) {
  return value.is_structured() && !value.empty() &&
         std::all_of(value.begin(), value.end(), [](const Json& one) { return one.is_object(); });
}

}  // namespace

RunScores run_scores(const RunRecord& run) {
  const bool is_scored = holds_metrics(run.result) && !run.result["metrics"].empty();
  RunScores all = is_scored ? final_scores(run) : latest_scores(run);
  for (const MetricScore& score : run.material.scores) {
    const auto found = std::ranges::find(all.scores, score.name, &MetricScore::name);
    if (found == all.scores.end()) {
      all.scores.push_back(score);
    } else {
      found->interval = score.interval;
      found->note = score.note;
    }
  }
  std::ranges::stable_sort(all.scores, {}, [&](const MetricScore& score) {
    return std::pair(score.name != run.goal || std::isnan(score.value),
                     score.name.starts_with("loss"));
  });
  return all;
}

std::string interval_text(const MetricScore& score) {
  return score.interval.size() == 2 && !std::isnan(score.interval[0] + score.interval[1])
             ? number_text(score.interval[0]) + " to " + number_text(score.interval[1])
             : "";
}

ResultDetails result_details(const RunRecord& run) {
  const std::set<std::string> shown_elsewhere = {"samples", "metrics",  "intervals",    "steps",
                                                 "run",     "findings", "resumed_from", "confusion",
                                                 "model",   "oof"};
  Section section{.title = "In detail"};
  std::vector<std::string> facts;
  for (const auto& item : run.result.items()) {
    if (shown_elsewhere.contains(item.key())) {
      continue;
    }
    if (holds_metrics(item.value())) {
      section.tables.push_back(table_of_scores(item.key(), item.value()));
    } else if (holds_records(item.value())) {
      section.tables.push_back(table_of_records(item.key(), item.value()));
    } else {
      facts.push_back(metric_title(item.key()) + ": " + cell_text(item.value()) + ".");
    }
  }

  // A run without material still has this much.
  if (run.material.sections.empty() && run.result.contains("confusion") &&
      run.result.contains("per_class")) {
    std::vector<std::string> classes;
    for (const auto& item : run.result["per_class"].items()) {
      classes.push_back(item.key());
    }
    section.count_charts.push_back(confusion_chart(
        classes, run.result["confusion"].get<std::vector<std::vector<std::int64_t>>>()));
  }
  return {join(facts, " "), section};
}

}  // namespace fovea
