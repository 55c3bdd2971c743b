#include "fovea/report/pages/run_page.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "fovea/base/text/text.h"
#include "fovea/report/charts/markup.h"
#include "fovea/report/charts/run_charts.h"
#include "fovea/report/pages/case_flow.h"
#include "fovea/report/pages/score_cards.h"
#include "fovea/report/scores/result_details.h"
#include "fovea/report/scores/run_scores.h"

namespace fovea {
namespace {

constexpr std::size_t kOpenFindings = 2;
constexpr std::size_t kMostFindings = 100;

std::string term_markup(std::string_view name, std::string_view value) {
  const std::string detail = text_element("dd", value, is_figure(value) ? R"(class="figure")" : "");
  return value.empty() ? "" : element("div", text_element("dt", name) + detail);
}

/// The run as a command names it in the folder that holds it.
std::string run_argument(const RunRecord& run, const Path& inside = {}) {
  const std::string name = run.folder.filename().string();
  const Path folder = name.starts_with('-') ? "./" + name : name;
  return shell_quoted((inside.empty() ? folder : folder / inside).string());
}

double last_value(const NumberTable& table, std::string_view name) {
  return table.rows() > 0 ? table.column(name).back() : 0;
}

std::string length_text(const RunRecord& run) {
  double steps = 0;
  double epochs = 0;
  for (const FitRecord& fit : run.fits) {
    steps += std::max(last_value(fit.steps, "step"), last_value(fit.history, "step"));
    epochs += last_value(fit.history, "epoch");
  }
  if (steps == 0 && run.stage == RunStage::finished) {
    return run.has_folds() ? counted(std::ssize(run.fits), "fold") : "";
  }
  return counted(static_cast<std::int64_t>(epochs), "epoch") + ", " +
         counted(static_cast<std::int64_t>(steps), "step") +
         (run.has_folds() ? " in " + counted(std::ssize(run.fits), "fold") : "");
}

double share_done(const RunRecord& run) {
  const auto planned = [&](const std::string& key) {
    return std::max(1.0, parse_real(run.setting(key)).value_or(1));
  };
  double fits = 0;
  for (const FitRecord& fit : run.fits) {
    fits += run.setting("steps").empty() ? last_value(fit.history, "epoch") / planned("epochs")
                                         : last_value(fit.steps, "step") / planned("steps");
  }
  return std::min(1.0, fits / planned("folds"));
}

std::string run_header(const RunRecord& run) {
  std::vector<std::string> subsets;
  for (const std::string subset : {"train", "val", "test", "leak"}) {
    if (run.subset_sizes.contains(subset)) {
      subsets.push_back(fmt::format("{} {}", fmt::group_digits(run.subset_sizes.at(subset)),
                                    subset == "leak" ? "left out for leaks" : subset));
    }
  }
  const std::string stage = stage_name(run.stage);
  std::string header =
      text_element("p", "Fovea · " + run.task, R"(class="task")") +
      element("div",
              text_element("h1", run.name) +
                  text_element("span", stage, fmt::format(R"(class="stage {}")", stage)),
              R"(class="title")") +
      element("dl",
              term_markup("Model", run.setting("model")) +
                  term_markup("Data", run.is_anonymous ? "" : run.setting("data")) +
                  term_markup("Split", join(subsets, ", ")) +
                  term_markup("Trained", length_text(run)) +
                  term_markup("Started", run.log.started),
              R"(class="facts")");
  if (run.stage != RunStage::finished) {
    header += fmt::format(R"(<div class="progress"><i style="width:{0:.0f}%"></i></div>)"
                          R"(<small>{0:.0f} % done.{1}<span id="age"></span></small>)",
                          100 * share_done(run),
                          run.stage == RunStage::running ? " This page follows the run." : "");
  }
  return header;
}

std::string stage_markup(const RunRecord& run) {
  std::string markup;
  for (const std::string& fault : run.faults) {
    markup += notice_markup("warning", "Left out of this report: " + fault);
  }
  if (run.stage == RunStage::failed) {
    markup += notice_markup("failure", run.log.failure);
  }
  if ((run.stage == RunStage::stopped || run.stage == RunStage::interrupted) && !run.is_anonymous) {
    markup += run.is_of_own_code
                  ? notice_markup("warning", "The run ended early. The same call carries it on.")
                  : notice_markup(
                        "warning",
                        "The run ended early. In the folder that holds it, this carries it on:") +
                        command_markup("fovea resume " + run_argument(run));
  }
  return markup;
}

void add_scores(Page& page, const RunRecord& run, const std::vector<ScoreSet>& sets) {
  const std::set<std::string> shown_elsewhere = {"steps", "resumed_from", "split", "run",
                                                 "model", "oof",          "out",   "report"};
  auto [markup, note, tables] = score_cards(sets);
  note = sets.empty() ? "No epoch has finished." : note;
  for (const auto& [key, label, text] : result_details(run.result, run.declared).facts) {
    note +=
        shown_elsewhere.contains(key) || text.empty() ? "" : fmt::format(" {}: {}.", label, text);
  }
  page.add({.title = "Score", .note = note, .tables = tables}, stage_markup(run) + markup);
}

/// A task's charts and tables show figures of the scored samples too, and a chart travels alone.
void add_task_sections(Page& page, const RunRecord& run, const ScoreSet& scored) {
  for (Section section : run.material.sections) {
    if (!scored.cautions.empty() && section.title != "Methods") {
      const std::string caution = scored.marked(scored.title) + ".";
      section.note = trim(caution + " " + section.note);
      for (LineChart& chart : section.charts) {
        chart.note = trim(caution + " " + chart.note);
      }
      for (CountChart& chart : section.count_charts) {
        chart.x_label = scored.marked(chart.x_label);
      }
    }
    page.add(section);
  }
}

void add_details(Page& page, const RunRecord& run, const std::vector<ScoreSet>& sets) {
  Section section{.title = "In detail"};
  if (TextTable flow = case_flow(run); !flow.rows.empty()) {
    section.tables.push_back(std::move(flow));
  }
  for (const ScoreSet& set : sets) {
    if (set.is_inner()) {
      continue;
    }
    const Json& scored = set.key.empty() ? run.result : run.result[set.key];
    for (auto& [key, table] : result_details(scored, run.declared).tables) {
      // The task's own chart shows it.
      if (key == "confusion" && set.key.empty() &&
          std::ranges::any_of(run.material.sections,
                              [](const Section& own) { return !own.count_charts.empty(); })) {
        continue;
      }
      const bool is_of_run = key == "folds" || key == "operating_points";
      table.title = set.marked(is_of_run ? table.title : set.naming(table.title));
      section.tables.push_back(std::move(table));
    }
  }
  page.add(section);
}

std::string findings_of_kind(const std::string& kind, const std::vector<std::string>& messages) {
  std::string open;
  std::string folded;
  for (std::size_t index = 0; index < std::min(messages.size(), kMostFindings); ++index) {
    (index < kOpenFindings ? open : folded) += text_element("li", messages[index]);
  }
  if (messages.size() > kMostFindings) {
    folded += text_element("li", "“fovea check --json” lists the rest.");
  }
  if (!folded.empty()) {
    folded = text_element("summary", fmt::format("{} more", messages.size() - kOpenFindings)) +
             element("ul", folded);
  }
  return element("div",
                 element("h3", escape_markup(plain_title(kind)) + " " +
                                   text_element("span", counted(std::ssize(messages), "finding"))) +
                     element("ul", open) + element("details", open.empty() ? "" : folded),
                 R"(class="card finding")");
}

void add_findings(Page& page, const RunRecord& run) {
  std::map<std::string, std::vector<std::string>> by_kind;
  for (const Json& finding : run.findings) {
    by_kind[finding.value("kind", "")].push_back(finding.value("message", ""));
  }
  std::string markup;
  for (const auto& [kind, messages] : by_kind) {
    markup += findings_of_kind(kind, messages);
  }
  const char* verdict =
      run.is_of_own_code
          ? "The data came from your own code, and were not searched for duplicates or leaks."
      : by_kind.empty() ? "The audit of the data found nothing."
                        : "Read the score with these findings in mind.";
  page.add({.title = "Audit",
            .note = run.findings.is_null() ? "The audit's warnings are in log.txt." : verdict},
           markup);
}

/// Gives the tables that a paper may want, with all scores in one.
std::vector<TextTable> add_results(Page& page, const RunRecord& run) {
  const std::vector<ScoreSet> sets = run_scores(run);
  add_scores(page, run, sets);
  const std::size_t of_cards = page.tables().size();
  add_findings(page, run);
  add_details(page, run, sets);
  add_task_sections(page, run, sets.empty() ? ScoreSet() : sets.front());
  std::vector<TextTable> tables;
  for (const ScoreSet& set : sets) {
    tables.push_back(score_table(set));
    tables.back().title = set.marked(set.naming("Scores"));
  }
  tables.insert(tables.end(), page.tables().begin() + static_cast<std::ptrdiff_t>(of_cards),
                page.tables().end());
  return tables;
}

std::string settings_markup(const RunRecord& run) {
  std::string groups;
  std::string terms;
  for (std::size_t index = 0; index < run.settings.size(); ++index) {
    const auto& [heading, name, value] = run.settings[index];
    terms += term_markup(name, value);
    if (index + 1 == run.settings.size() || run.settings[index + 1].heading != heading) {
      groups += element("div", text_element("h3", heading) + element("dl", terms));
      terms.clear();
    }
  }
  return element("div", groups, R"(class="card settings")");
}

std::string commands_markup(const RunRecord& run) {
  if (run.is_of_own_code) {
    return "";
  }
  std::string markup =
      text_element("h3", "To repeat the run, in the folder that holds it") +
      command_markup(fmt::format("fovea train {} --config {}", shell_quoted(run.task),
                                 run_argument(run, "config.toml")));
  if (const std::int64_t starts = std::ssize(run.log.commands); starts > 0) {
    const std::string resumes = starts > 1 ? ", before " + counted(starts - 1, "resume") : "";
    markup += text_element("h3", "As it was started" + resumes) +
              command_markup(run.log.commands.front());
  }
  return markup;
}

}  // namespace

FinishedPage evaluation_page(const RunRecord& scored) {
  Page page;
  std::vector<TextTable> tables = add_results(page, scored);
  page.add({.title = "Settings"}, settings_markup(scored));
  return {page.html(fmt::format("{} · Fovea", scored.name), run_header(scored), false),
          page.plots(), std::move(tables)};
}

FinishedPage run_page(const RunRecord& run) {
  Page page;
  std::vector<TextTable> tables = add_results(page, run);
  const std::optional<LineChart> loss = step_loss_chart(labelled_fits(run));
  page.add(
      {.title = "Training",
       .note = loss || run.stage == RunStage::finished ? "" : "No step has given a finite loss.",
       .charts = epoch_charts(run)},
      loss ? page.wide_chart(*loss) : "");
  if (run.stage != RunStage::finished) {
    page.add({.title = "Log"}, text_element("pre", run.log.last_lines, R"(class="card")"));
  }
  page.add({.title = "Settings", .note = run.log.machine},
           (run.is_anonymous ? "" : commands_markup(run)) + settings_markup(run));
  return {page.html(fmt::format("{} · {} · Fovea", run.name, stage_name(run.stage)),
                    run_header(run), run.stage == RunStage::running),
          page.plots(), std::move(tables)};
}

}  // namespace fovea
