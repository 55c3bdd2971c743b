#include <cstdint>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/files/file_names.h"
#include "fovea/base/files/output_path.h"
#include "fovea/base/log/log.h"
#include "fovea/cli/catalog.h"
#include "fovea/cli/commands.h"
#include "fovea/report/privacy/anonymous.h"
#include "fovea/report/report_files.h"
#include "fovea/report/scores/run_scores.h"
#include "fovea/train/run_folder.h"
#include "fovea/workflow/train/run_config.h"
#include "fovea/workflow/train/run_files.h"

namespace fovea {
namespace {

std::vector<Path> reported_runs(const std::vector<std::string>& arguments) {
  std::vector<Path> runs;
  for (const std::string& argument : arguments) {
    if (!is_run_folder(argument)) {
      throw InputError("{}: there is no run here to report on (no config.toml of a run)", argument);
    }
    // Refuses a newer format.
    configured_task(Path(argument) / "config.toml");
    if (std::ranges::count(runs, absolute_path(argument)) == 0) {
      runs.push_back(absolute_path(argument));
    }
  }
  return runs;
}

void require_replaceable_page(const Path& out, bool overwrite) {
  if (std::error_code ignored; std::filesystem::is_directory(out, ignored)) {
    throw InputError("--out: {} is a folder; expected the name of an HTML file", out.string());
  }
  require_new_output(out, true);
  require_writable(out);
  if (!overwrite && std::filesystem::exists(out) && !starts_like_page(read_file_start(out, 1024))) {
    throw InputError("{}: the file exists and is not a report; add --overwrite to replace it",
                     out.string());
  }
}

/// The charts of an earlier page go, so that none is taken for this page's.
void replace_page(const FinishedPage& page, const Path& out) {
  const Path folder = out.parent_path() / fitting_file_name(out.stem().string(), "-plots");
  require_writable(folder);
  std::set<Path> charts;
  for (const auto& [name, svg] : page.plots) {
    const Path& chart = *charts.insert(folder / name).first;
    if (std::filesystem::exists(chart) && !is_own_chart(chart)) {
      throw InputError("{}: this is no chart of Fovea's; remove it, or choose another --out",
                       chart.string());
    }
  }
  write_page(page, out, folder);
  std::error_code absent;
  for (const Path& file :
       std::vector<Path>(std::filesystem::directory_iterator(folder, absent), {})) {
    if (!charts.contains(file) && is_own_chart(file)) {
      std::filesystem::remove(file);
    }
  }
}

/// One run of several that cannot be written to should not prevent the comparison.
RunRecord updated_if_possible(const Path& run) {
  try {
    return update_report(run);
  } catch (const Error& failure) {
    log_warning(failure.what());
    return read_run_record(run);
  }
}

void add_run_summary(Json& result, const RunRecord& run) {
  Json summary = {
      {"run", run.folder.string()}, {"task", run.task}, {"state", stage_name(run.stage)}};
  summary.update(headline_scores(run));
  for (const DeclaredMetric& metric : run.declared) {
    if (summary["metrics"].contains(metric.name) && !result["metric_info"].contains(metric.name)) {
      result["metric_info"][metric.name] = {{"title", metric.title},
                                            {"unit", metric.unit},
                                            {"direction", metric.direction},
                                            {"shown", metric.is_shown}};
    }
  }
  result["runs"].push_back(std::move(summary));
}

/// A setting is plain if its option takes no free text, or it has the default.
void make_runs_anonymous(std::vector<RunRecord>& runs) {
  const CommandHelp train =
      describe_command(*std::ranges::find(all_commands(), "train", &CommandEntry::name));
  for (std::size_t index = 0; index < runs.size(); ++index) {
    RunRecord& run = runs[index];
    const auto is_plain = [&](const RunSetting& setting) {
      return std::ranges::any_of(train.options, [&](const OptionHelp& option) {
        return option.name == setting.name && (option.task.empty() || option.task == run.task) &&
               (!option.takes_free_text || option.default_text == setting.value);
      });
    };
    make_anonymous(run, runs.size() > 1 ? fmt::format("Run {}", index + 1) : "Run", is_plain);
  }
}

}  // namespace

Json report_command(Invocation& call) {
  Path out;
  bool overwrite = false;
  bool without_pictures = false;
  bool anonymous = false;
  OptionSet options;
  options.add("out", out, "Write the page here, with its charts beside it, and change no run")
      .placeholder("FILE")
      .default_is("RUN/report.html, or comparison.html for several");
  options.add("overwrite", overwrite, "Replace that file even if it is not a report");
  options.add("without-pictures", without_pictures, "With --out, leave out the data's images");
  options.add("anonymous", anonymous,
              "Leave out images and all names but the classes'; without --out, write "
              "anonymous-report.html");
  call.details = "Training keeps a run's report up to date by itself. This needs no data.\n";
  const std::vector<Path> folders = reported_runs(call.parse(options, 1, SIZE_MAX));
  if (anonymous && out.empty()) {
    out = "anonymous-report.html";
  }
  const bool updates_runs = out.empty();
  if (updates_runs && without_pictures) {
    call.refuse("--without-pictures needs --out");
  }
  const bool compares = folders.size() > 1;
  const bool has_own_page = compares || !updates_runs;
  if (has_own_page) {
    out = absolute_path(updates_runs ? "comparison.html" : out);
    require_replaceable_page(out, overwrite);
  }

  std::vector<RunRecord> runs;
  Json result = {{"report", (has_own_page ? out : report_path(folders.front())).string()},
                 {"runs", Json::array()},
                 {"metric_info", Json::object()}};
  for (const Path& folder : folders) {
    RunRecord& run = runs.emplace_back(
        updates_runs ? (compares ? updated_if_possible(folder) : update_report(folder))
                     : read_run_record(folder));
    std::ranges::for_each(run.faults, log_warning);
    add_run_summary(result, run);
    if (without_pictures) {
      remove_pictures(run);
    }
  }
  if (!has_own_page) {
    return result;
  }
  if (anonymous) {
    make_runs_anonymous(runs);
  } else {
    name_runs_apart(runs);
  }
  replace_page(compares ? comparison_page(runs) : run_page(runs.front()), out);
  return result;
}

}  // namespace fovea
