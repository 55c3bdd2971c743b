#include "fovea/report/pages/run_page.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "fovea/base/text.h"
#include "fovea/report/charts/markup.h"
#include "fovea/report/charts/run_charts.h"
#include "fovea/report/metric_names.h"
#include "fovea/report/run_scores.h"

namespace fovea {
namespace {

constexpr std::size_t kOpenFindings = 2;
constexpr std::size_t kMostFindings = 100;
constexpr std::size_t kMostScoreTiles = 7;

std::string term_markup(std::string_view name, std::string_view value) {
  return value.empty() ? "" : element("div", text_element("dt", name) + text_element("dd", value));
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
  for (const char* subset : {"train", "val", "test"}) {
    if (run.subset_sizes.contains(subset)) {
      subsets.push_back(
          fmt::format("{} {}", fmt::group_digits(run.subset_sizes.at(subset)), subset));
    }
  }
  const Path data = run.setting("data");
  const std::string stage = stage_name(run.stage);
  std::string header =
      text_element("p", "Fovea · " + run.task, R"(class="task")") +
      element("div",
              text_element("h1", run.name) +
                  text_element("span", stage, fmt::format(R"(class="stage {}")", stage)),
              R"(class="title")") +
      element("dl",
              term_markup("Model", run.setting("model")) +
                  term_markup("Data", (data.parent_path().filename() / data.filename()).string()) +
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
  if (run.stage == RunStage::stopped || run.stage == RunStage::interrupted) {
    markup += notice_markup("warning", "The run ended early. This carries it on:") +
              command_markup("fovea resume " + shell_quoted(run.folder.string()));
  }
  return markup;
}

std::string score_tile(const MetricScore& score) {
  const std::string interval = interval_text(score);
  return element(
      "div",
      text_element("h3", metric_title(score.name)) +
          element("b", number_text(score.value) + text_element("small", metric_unit(score.name))) +
          text_element("p", interval) + text_element("p", score.note),
      R"(class="score")");
}

void add_scores(Page& page, const RunRecord& run, const std::string& facts) {
  const auto [basis, scores] = run_scores(run);
  Section section{.title = "Score", .note = trim(basis + " " + facts)};
  if (std::ranges::any_of(scores, [](const auto& one) { return !interval_text(one).empty(); })) {
    section.note += " Below a score is its 95 % bootstrap interval.";
  }
  std::string tiles;
  TextTable rest{.columns = {"", "Value", "95 % interval"}};
  std::size_t count = 0;
  for (const MetricScore& score : scores) {
    if (parse_metric_name(score.name).scale.empty() && count++ < kMostScoreTiles) {
      tiles += score_tile(score);
    } else {
      rest.rows.push_back(
          {metric_title(score.name), number_text(score.value), interval_text(score)});
    }
  }
  if (!rest.rows.empty()) {
    section.tables.push_back(rest);
  }
  page.add(section, stage_markup(run) + element("div", tiles, R"(class="scores")"));
}

std::string findings_of_kind(const std::string& kind, const std::vector<std::string>& messages) {
  std::string open;
  std::string folded;
  for (std::size_t index = 0; index < std::min(messages.size(), kMostFindings); ++index) {
    (index < kOpenFindings ? open : folded) += text_element("li", messages[index]);
  }
  if (messages.size() > kMostFindings) {
    folded += text_element("li", "“fovea check” lists the rest.");
  }
  if (!folded.empty()) {
    folded = text_element("summary", fmt::format("{} more", messages.size() - kOpenFindings)) +
             element("ul", folded);
  }
  return element("div",
                 element("h3", escape_markup(metric_title(kind)) + " " +
                                   text_element("span", counted(std::ssize(messages), "finding"))) +
                     element("ul", open) + element("details", folded),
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
  const char* verdict = by_kind.empty() ? "The audit of the data found nothing."
                                        : "Read the score with these findings in mind.";
  page.add({.title = "Audit",
            .note = run.findings.is_null() ? "The audit's warnings are in log.txt." : verdict},
           markup);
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
  std::string markup =
      text_element("h3", "To repeat the run") +
      command_markup(fmt::format("fovea train {} --config {}", shell_quoted(run.task),
                                 shell_quoted((run.folder / "config.toml").string())));
  if (const std::int64_t starts = std::ssize(run.log.commands); starts > 0) {
    const std::string resumes = starts > 1 ? ", before " + counted(starts - 1, "resume") : "";
    markup += text_element("h3", "As it was started" + resumes) +
              command_markup(run.log.commands.front());
  }
  return markup;
}

}  // namespace

FinishedPage run_page(const RunRecord& run) {
  Page page;
  const ResultDetails details = result_details(run);
  add_scores(page, run, details.facts);
  add_findings(page, run);
  for (const Section& section : run.material.sections) {
    page.add(section);
  }
  page.add(details.tables);

  const std::optional<LineChart> loss = step_loss_chart(labelled_fits(run));
  page.add({.title = "Training",
            .note = loss ? "" : "No step has given a finite loss.",
            .charts = epoch_charts(run)},
           loss ? page.wide_chart(*loss) : "");
  if (run.stage != RunStage::finished) {
    page.add({.title = "Log"}, text_element("pre", run.log.last_lines, R"(class="card")"));
  }
  page.add({.title = "Settings", .note = run.log.machine},
           commands_markup(run) + settings_markup(run));
  return {page.html(fmt::format("{} · {} · Fovea", run.name, stage_name(run.stage)),
                    run_header(run), run.stage == RunStage::running),
          page.plots()};
}

}  // namespace fovea
