#include "fovea/report/run_record.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <functional>

#include "fovea/base/custom_task.h"
#include "fovea/base/error.h"
#include "fovea/base/files/checksum.h"
#include "fovea/base/json/json_reader.h"
#include "fovea/base/options/config_file.h"
#include "fovea/base/text/text.h"
#include "fovea/report/format_1.h"
#include "fovea/report/privacy/absolute_paths.h"
#include "fovea/report/scores/result_details.h"
#include "fovea/report/scores/score_sets.h"

namespace fovea {
namespace {

Path run_start_path(const Path& folder) { return folder / "report" / "start.json"; }

/// Gives what shortens the paths that the settings name.
PathShortener read_run_settings(RunRecord& run) {
  const Path path = run.folder / "config.toml";
  const std::vector<std::string> lines = split(read_file(path), '\n');
  std::string heading = "Run";
  std::vector<Path> places = {run.folder};
  std::vector<Path> named;
  for (const ConfigEntry& entry : read_config(path)) {
    const std::string value = join(entry.values, ", ");
    if (entry.key == "task") {
      run.task = value;
      run.is_of_own_code = value == kCustomTask;
    } else if (entry.key == "run-folder") {
      places.emplace_back(value);
    } else if (entry.key != "run-format") {
      named.insert(named.end(), entry.values.begin(), entry.values.end());
      // A heading is the comment above its first setting.
      if (entry.line > 2 && entry.line <= std::ssize(lines) &&
          lines[entry.line - 2].starts_with("# ")) {
        heading = lines[entry.line - 2].substr(2);
      }
      run.settings.push_back({heading, entry.key, value});
    }
  }
  return {places, named};
}

void read_run_fits(RunRecord& run) {
  const auto add = [&](const std::string& name) {
    run.fits.push_back({name, read_number_table(run.folder / name / "steps.csv"),
                        read_number_table(run.folder / name / "history.csv")});
  };
  for (int fold = 1; std::filesystem::is_directory(run.folder / fmt::format("fold-{}", fold));
       ++fold) {
    add(fmt::format("fold-{}", fold));
  }
  if (run.fits.empty()) {
    add("");
  }
}

void read_run_split(RunRecord& run) {
  const Path path = run.folder / "split.csv";
  if (!std::filesystem::exists(path)) {
    return;
  }
  for (const std::string& line : split(read_file(path), '\n')) {
    const std::string subset = line.substr(line.rfind(',') + 1);
    if (subset == "train" || subset == "val" || subset == "test" || subset == "leak") {
      ++run.subset_sizes[subset];
      run.scored_checksum += subset == (run.has_folds() ? "train" : "val") ? checksum(line) : 0;
    }
  }
}

/// Hands `take` the file's object, if there is such a file. What JSON throws there is damage.
void read_json_object(const Path& path, const std::function<void(const Json&)>& take) {
  if (!std::filesystem::exists(path)) {
    return;
  }
  const Json json = parse_json(read_file(path), path.string());
  try {
    for (const Json& finding : json.value("findings", Json())) {
      finding.at("kind").get<std::string>();
      finding.at("message").get<std::string>();
    }
    take(json);
  } catch (const InputError&) {
    throw;
  } catch (const std::exception& fault) {
    throw InputError("{}: the file is damaged: {}", path.string(), fault.what());
  }
}

void read_run_start(RunRecord& run) {
  const Path path = run_start_path(run.folder);
  read_json_object(path, [&](const Json& start) {
    require_report_format(start.at("format").get<std::int64_t>(), path);
    run.goal = start.at("goal").get<std::string>();
    run.findings = start.at("findings");
    run.declared = declared_metrics(start.value("metric_info", Json()));
  });
}

void take_result(RunRecord& run, const Json& stored) {
  Json result = upgraded_format_1_run_result(stored, run);
  const DeclaredMetrics declared = declared_metrics(result.value("metric_info", Json()));
  // Laying a result out is what checks it.
  score_sets(result);
  result_details(result, declared);
  run.result = std::move(result);
  run.findings = run.result.value("findings", run.findings);
  if (holds_metrics(run.result) && !run.result["metrics"].empty()) {
    run.goal = run.result["metrics"].begin().key();
    run.declared = declared;
  }
}

bool is_being_trained(const Path& folder) {
  const int lock = ::open((folder / ".fovea-lock").c_str(), O_RDONLY | O_CLOEXEC);
  if (lock < 0) {
    return false;
  }
  const bool is_held = ::flock(lock, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  ::close(lock);
  return is_held;
}

RunStage stage_of_folder(const RunRecord& run) {
  if (run.result.is_object()) {
    return RunStage::finished;
  }
  if (is_being_trained(run.folder)) {
    return RunStage::running;
  }
  if (!run.log.failure.empty()) {
    return RunStage::failed;
  }
  return run.log.was_stopped ? RunStage::stopped : RunStage::interrupted;
}

}  // namespace

const char* stage_name(RunStage stage) {
  constexpr std::array kNames = {"running", "finished", "stopped", "failed", "interrupted"};
  return kNames.at(static_cast<std::size_t>(stage));
}

std::string RunRecord::setting(const std::string& key) const {
  const auto found = std::ranges::find(settings, key, &RunSetting::name);
  return found == settings.end() ? "" : found->value;
}

RunRecord read_run_record(const Path& folder, const std::optional<RunNews>& news) {
  RunRecord run{.folder = absolute_path(folder)};
  run.name = run.folder.filename().string();
  const PathShortener shorten = read_run_settings(run);
  read_run_fits(run);
  const auto attempt = [&](const std::function<void()>& read) {
    try {
      read();
    } catch (const InputError& fault) {
      run.faults.emplace_back(fault.what());
    }
  };
  attempt([&] { run.log = read_run_log(run.folder / "log.txt"); });
  attempt([&] { read_run_split(run); });
  attempt([&] { read_run_start(run); });
  if (news) {
    run.stage = news->stage;
    run.log.failure = news->failure;
    if (news->result.is_object()) {
      take_result(run, news->result);
    }
  } else {
    attempt([&] {
      read_json_object(run.folder / "result.json",
                       [&](const Json& result) { take_result(run, result); });
    });
    run.stage = stage_of_folder(run);
  }
  if (run.stage == RunStage::finished) {
    attempt([&] { run.material = read_material(run.folder); });
  }
  if (run.declared.empty()) {
    run.declared = format_1_declarations(run);
  }
  remove_absolute_paths(run, shorten);
  return run;
}

void write_run_start(const Path& folder, const std::string& goal, const Json& findings,
                     const Json& metric_info) {
  write_file(run_start_path(folder), json_text({{"format", kReportFormatVersion},
                                                {"goal", goal},
                                                {"findings", findings},
                                                {"metric_info", metric_info}}));
}

}  // namespace fovea
