#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "fovea/base/text.h"
#include "fovea/report/charts/markup.h"
#include "fovea/report/charts/run_charts.h"
#include "fovea/report/metric_names.h"
#include "fovea/report/pages/run_page.h"
#include "fovea/report/run_scores.h"

namespace fovea {
namespace {

using Runs = std::vector<RunRecord>;

template <typename Property>
bool runs_differ(const Runs& runs, Property property) {
  return std::ranges::any_of(runs, [&](const RunRecord& run) {
    return std::invoke(property, run) != std::invoke(property, runs.front());
  });
}

void add_once(std::vector<std::string>& names, const std::string& name) {
  if (std::ranges::find(names, name) == names.end()) {
    names.push_back(name);
  }
}

MetricScore score_named(const RunScores& all, const std::string& name) {
  const auto found = std::ranges::find(all.scores, name, &MetricScore::name);
  return found == all.scores.end() ? MetricScore{.value = std::nan("")} : *found;
}

std::string compared_score(const std::vector<RunScores>& all, std::size_t run,
                           const std::string& name) {
  const MetricScore own = score_named(all[run], name);
  const int direction = parse_metric_name(name).baseline.empty() ? metric_direction(name) : 0;
  const auto any_lead = [&](int sign) {
    return std::ranges::any_of(all, [&](const RunScores& other) {
      return sign * direction * (own.value - score_named(other, name).value) > 0;
    });
  };
  return own.name.empty()
             ? ""
             : text_element(any_lead(1) && !any_lead(-1) ? "b" : "span", number_text(own.value)) +
                   text_element("small", interval_text(own));
}

std::string compared_scores(const Runs& runs) {
  std::vector<RunScores> all;
  std::vector<std::string> names;
  for (const RunRecord& run : runs) {
    for (const MetricScore& score : all.emplace_back(run_scores(run)).scores) {
      add_once(names, score.name);
    }
  }
  TextTable table{.columns = {"Run"}};
  for (const std::string& name : names) {
    table.columns.push_back(escape_markup(trim(metric_title(name) + " " + metric_unit(name))));
  }
  for (std::size_t index = 0; index < runs.size(); ++index) {
    const RunRecord& run = runs[index];
    const std::string stage = run.stage == RunStage::finished
                                  ? ""
                                  : fmt::format("{}. ", metric_title(stage_name(run.stage)));
    std::vector<std::string> row = {escape_markup(run.name) +
                                    text_element("small", stage + all[index].basis)};
    for (const std::string& name : names) {
      row.push_back(compared_score(all, index, name));
    }
    table.rows.push_back(row);
  }
  return table_of_markup(table);
}

std::string comparison_cautions(const Runs& runs) {
  std::string markup;
  if (runs_differ(runs, &RunRecord::task)) {
    markup += notice_markup("warning", "These runs are of different tasks.");
  } else if (runs_differ(runs, &RunRecord::scored_checksum)) {
    markup += notice_markup("warning",
                            "These runs were scored on different samples, so a difference may come "
                            "from the split. Give them all the same --split to compare like with "
                            "like.");
  }
  for (const RunRecord& run : runs) {
    if (!run.findings.empty()) {
      markup += notice_markup(
          "warning", fmt::format("The audit of {} has {}; its own report lists them.", run.name,
                                 counted(std::ssize(run.findings), "finding")));
    }
  }
  return markup;
}

TextTable differing_settings(const Runs& runs) {
  TextTable table{.columns = {""}};
  std::vector<std::string> names;
  for (const RunRecord& run : runs) {
    table.columns.push_back(run.name);
    for (const RunSetting& setting : run.settings) {
      add_once(names, setting.name);
    }
  }
  for (const std::string& name : names) {
    const auto value_in = [&](const RunRecord& run) { return run.setting(name); };
    // Runs of different tasks would differ in all that only one of the tasks has.
    const bool is_foreign =
        runs_differ(runs, &RunRecord::task) && std::ranges::count(runs, "", value_in) > 0;
    if (runs_differ(runs, value_in) && !is_foreign) {
      std::vector<std::string>& row = table.rows.emplace_back(1, name);
      for (const RunRecord& run : runs) {
        row.push_back(run.setting(name));
      }
    }
  }
  return table;
}

/// The tasks' curves in the unit square that have one line in each run, such as a two-class ROC.
std::vector<LineChart> overlaid_task_charts(const Runs& runs) {
  const auto is_curve = [](const ChartLine& line) { return line.style == LineStyle::solid; };
  std::vector<LineChart> overlaid;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    for (const Section& section : runs[index].material.sections) {
      for (const LineChart& chart : section.charts) {
        if (!chart.is_unit_square || std::ranges::count_if(chart.lines, is_curve) != 1) {
          continue;
        }
        auto found = std::ranges::find(overlaid, chart.name, &LineChart::name);
        if (found == overlaid.end()) {
          found = overlaid.insert(found, chart);
          std::erase_if(found->lines,
                        [](const auto& one) { return one.style != LineStyle::guide; });
        }
        ChartLine line = *std::ranges::find_if(chart.lines, is_curve);
        line.label = runs[index].name + ": " + line.label;
        line.colour = index;
        found->lines.push_back(line);
      }
    }
  }
  return overlaid;
}

void add_compared_training(Page& page, const Runs& runs) {
  std::vector<LabelledFit> fits;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    for (const FitRecord& fit : runs[index].fits) {
      fits.push_back({&fit, &fit == runs[index].fits.data() ? runs[index].name : "", index});
    }
  }
  const std::optional<LineChart> loss = step_loss_chart(fits);
  page.add({.title = "Training", .charts = overlaid_epoch_charts(fits, runs.front().goal, "epoch")},
           loss ? page.wide_chart(*loss) : "");
}

}  // namespace

FinishedPage comparison_page(const Runs& runs) {
  Page page;
  page.add({.title = "Scores",
            .note = "The best of a column is in bold, and 95 % intervals are in small type. Where "
                    "intervals overlap widely, a lead may be chance."},
           comparison_cautions(runs) + compared_scores(runs));
  page.add({.title = "Curves", .charts = overlaid_task_charts(runs)});
  add_compared_training(page, runs);
  const TextTable settings = differing_settings(runs);
  page.add({.title = "Settings that differ", .note = settings.rows.empty() ? "None." : ""},
           settings.rows.empty() ? "" : table_markup(settings));

  std::vector<std::string> tasks;
  for (const RunRecord& run : runs) {
    add_once(tasks, run.task);
  }
  const std::string title = counted(std::ssize(runs), "run") + " compared";
  const std::string header = text_element("p", "Fovea · " + join(tasks, ", "), R"(class="task")") +
                             text_element("h1", title);
  return {page.html(title + " · Fovea", header, false), page.plots()};
}

void name_runs_apart(Runs& runs) {
  std::vector<Path> above;
  for (const RunRecord& run : runs) {
    above.push_back(run.folder.parent_path());
  }
  for (bool is_longer = true; is_longer;) {
    is_longer = false;
    std::multiset<std::string> names;
    for (const RunRecord& run : runs) {
      names.insert(run.name);
    }
    for (std::size_t index = 0; index < runs.size(); ++index) {
      if (names.count(runs[index].name) > 1 && above[index].has_filename()) {
        runs[index].name = (above[index].filename() / runs[index].name).string();
        above[index] = above[index].parent_path();
        is_longer = true;
      }
    }
  }
}

}  // namespace fovea
