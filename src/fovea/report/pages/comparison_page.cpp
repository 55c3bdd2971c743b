#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "fovea/base/text/text.h"
#include "fovea/report/charts/markup.h"
#include "fovea/report/charts/run_charts.h"
#include "fovea/report/pages/run_page.h"
#include "fovea/report/scores/run_scores.h"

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

struct ComparedRow {
  const RunRecord* run = nullptr;
  ScoreSet set;
};

std::string compared_score(const std::vector<ComparedRow>& rows, const ScoreSet& set,
                           const DeclaredMetric& column) {
  const ShownScore* own = set.find(column.name);
  if (own == nullptr) {
    return "";
  }
  const auto any_lead = [&](int sign) {
    return std::ranges::any_of(rows, [&](const ComparedRow& row) {
      const ShownScore* other = row.set.find(column.name);
      return other != nullptr && sign * column.direction * (own->value - other->value) > 0;
    });
  };
  // One name may stand for the sensitivity of different classes.
  const std::string own_title = own->metric.title == column.title ? "" : own->metric.title;
  return text_element(any_lead(1) && !any_lead(-1) ? "b" : "span", number_text(own->value)) +
         text_element("small", own->interval) + text_element("small", set.marks()) +
         text_element("small", own_title);
}

/// Of the runs' own scores, or with the key "test" of those that have a test score.
std::string compared_scores(const Runs& runs, const std::string& key) {
  std::vector<ComparedRow> rows;
  DeclaredMetrics columns;
  for (const RunRecord& run : runs) {
    const std::vector<ScoreSet> sets = run_scores(run);
    if (const auto found = std::ranges::find(sets, key, &ScoreSet::key); found != sets.end()) {
      rows.push_back({&run, *found});
      for (const ShownScore& score : found->scores) {
        if (std::ranges::count(columns, score.metric.name, &DeclaredMetric::name) == 0) {
          columns.push_back(score.metric);
        }
      }
    } else if (key.empty()) {
      rows.push_back({&run, {.title = "No score", .basis = "no epoch has finished"}});
    }
  }
  TextTable table{.title = key.empty() ? "" : "Test data", .columns = {"Run"}};
  for (const DeclaredMetric& column : columns) {
    table.columns.push_back(escape_markup(column.title_with_unit()));
  }
  for (const auto& [run, set] : rows) {
    const std::string stage =
        run->stage == RunStage::finished ? "" : plain_title(stage_name(run->stage)) + ". ";
    std::vector<std::string> row = {
        escape_markup(run->name) +
        text_element("small", fmt::format("{}{}: {}.", stage, set.marked(set.title), set.basis))};
    for (const DeclaredMetric& column : columns) {
      row.push_back(compared_score(rows, set, column));
    }
    table.rows.push_back(std::move(row));
  }
  return rows.empty() ? "" : table_of_markup(table);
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
    for (const ScoreSet& set : run_scores(run)) {
      for (const ScoreCaution& caution :
           set.is_inner() ? std::vector<ScoreCaution>() : set.cautions) {
        markup += notice_markup(
            "warning", fmt::format("{}, {}. {}", run.name, lowercase(set.title), caution.sentence));
      }
    }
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
    const std::vector<ScoreSet> sets = run_scores(runs[index]);
    const ScoreSet scored = sets.empty() ? ScoreSet() : sets.front();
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
        line.label = scored.marked(runs[index].name) + ": " + line.label;
        line.colour = index;
        // The legend may cut a long label short.
        if (!scored.cautions.empty()) {
          found->note = "Some figures are optimistic or have leaks: see the scores.";
        }
        found->lines.push_back(line);
      }
    }
  }
  return overlaid;
}

void add_compared_training(Page& page, const Runs& runs) {
  std::vector<LabelledFit> fits;
  DeclaredMetrics declared;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    declared.insert(declared.end(), runs[index].declared.begin(), runs[index].declared.end());
    for (const FitRecord& fit : runs[index].fits) {
      fits.push_back({&fit, &fit == runs[index].fits.data() ? runs[index].name : "", index});
    }
  }
  const std::optional<LineChart> loss = step_loss_chart(fits);
  page.add(
      {.title = "Training", .charts = overlaid_epoch_charts(fits, runs.front().goal, declared)},
      loss ? page.wide_chart(*loss) : "");
}

}  // namespace

FinishedPage comparison_page(const Runs& runs) {
  Page page;
  page.add({.title = "Scores",
            .note = "The best of a column is in bold, and 95 % intervals are in small type. Where "
                    "intervals overlap widely, a lead may be chance."},
           comparison_cautions(runs) + compared_scores(runs, "") + compared_scores(runs, "test"));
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
