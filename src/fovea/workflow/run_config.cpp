#include "fovea/workflow/run_config.h"

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/json_reader.h"
#include "fovea/base/log.h"
#include "fovea/base/options/config_file.h"
#include "fovea/base/process.h"
#include "fovea/base/text.h"
#include "fovea/train/processes.h"

namespace fovea {
namespace {

bool may_change_on_resume(const Option& option) {
  return is_about_machine(option) || option.heading == "Saving";
}

bool changes_rounding(const std::string& name) {
  return name == "threads" || name == "kernels" || name == "precision" || name == "device" ||
         name == "processes";
}

std::string option_value_text(const Option& option) {
  std::vector<std::string> values = option.values();
  for (std::string& value : values) {
    value = option.is_path() ? absolute_path(value).string() : value;
  }
  return values.empty() ? "(none)" : join(values, ",");
}

// The stored value is in `option`; `wanted` is the user's.
bool lengthen_run(Option& option, const std::string& wanted, const Path& run) {
  if (!option.given) {
    const std::string unit = option.name == "steps" ? "epochs" : "steps";
    throw InputError("{}: the run's length is in {}; lengthen it with --{}", run.string(), unit,
                     unit);
  }
  const std::string stored = option_value_text(option);
  if (parse_integer(wanted) < parse_integer(stored)) {
    throw InputError("{}: --{} {} is less than the run's {}; a run can only be made longer",
                     run.string(), option.name, wanted, stored);
  }
  option.assign({wanted}, "--" + option.name);
  return wanted != stored;
}

}  // namespace

std::string configured_task(const Path& config) {
  std::string task;
  for (const ConfigEntry& entry : read_config(config)) {
    const std::string value = join(entry.values, ",");
    if (entry.key == "run-format" &&
        parse_integer(value).value_or(kRunFormatVersion + 1) > kRunFormatVersion) {
      throw InputError(
          "{}:{}: the run has format version {}, but Fovea {} reads up to version {}; use a newer "
          "Fovea",
          config.string(), entry.line, value, fovea_version(), kRunFormatVersion);
    }
    if (entry.key == "task") {
      task = value;
    }
  }
  return task;
}

int configured_processes(const Path& run) {
  const std::vector<ConfigEntry> entries = read_config(run / "config.toml");
  const auto found = std::ranges::find(entries, "processes", &ConfigEntry::key);
  return found == entries.end()
             ? 1
             : static_cast<int>(parse_integer(join(found->values, ",")).value_or(1));
}

std::string run_config_text(const std::string& task, const OptionSet& options) {
  return fmt::format(
      "# Every setting as resolved. Passing this file to --config repeats the run.\n"
      "run-format = {}\ntask = \"{}\"\n{}",
      kRunFormatVersion, task, config_text(options));
}

bool apply_run_config(const Path& run, OptionSet& options, TrainOptions& train) {
  std::map<std::string, std::string> wanted;
  for (const std::string& name : options.names()) {
    Option& option = *options.find(name);
    if (option.given && option.recorded) {
      wanted[name] = option_value_text(option);
      option.given = false;
    }
  }
  if (train.settings.steps) {
    wanted.erase("epochs");
    train.settings.steps.reset();
  }
  apply_config(run / "config.toml", options, kConfigHeaderKeys);

  bool is_longer = false;
  for (const auto& [name, value] : wanted) {
    Option& option = *options.find(name);
    const std::string stored = option.given          ? option_value_text(option)
                               : name == "processes" ? "1"
                                                     : "(none)";
    // The run holds what "auto" came to.
    if (value == stored || value == "auto") {
      continue;
    }
    if (name == "epochs" || name == "steps") {
      is_longer = lengthen_run(option, value, run);
    } else if (may_change_on_resume(option)) {
      option.assign({value}, "--" + name);
      if (changes_rounding(name)) {
        log_warning(fmt::format(
            "--{} changes from {} to {}, so the run will not equal an unbroken one bit for bit",
            name, stored, value));
      }
    } else {
      throw InputError(
          "{}: the run has {} = {}, but this command gives {}; a resumed run keeps its settings",
          run.string(), name, stored, value);
    }
  }
  return is_longer;
}

bool is_about_machine(const Option& option) {
  return option.heading == "Machine" || option.heading == "Processes";
}

void require_same_options(const OptionSet& options) {
  std::map<std::string, std::string> values;
  for (const Option& option : options.all()) {
    const std::string value = join(option.values(), ",");
    if (option.recorded && (!may_change_on_resume(option) || option.name == "precision")) {
      values["--" + option.name] = option.is_path() && !value.empty() ? "given" : value;
    }
  }
  require_same_everywhere("settings", values);
}

std::optional<Json> read_run_result(const Path& run) {
  const Path path = run / "result.json";
  if (!std::filesystem::exists(path) || !std::filesystem::exists(run / "config.toml")) {
    return std::nullopt;
  }
  // A damaged one is made again, from the last checkpoint.
  const Json result = parse_json_or_null(read_file(path));
  return result.is_object() && result.contains("steps") ? std::optional<Json>(std::in_place, result)
                                                        : std::nullopt;
}

void write_run_result(const Path& run, const Json& result) {
  write_file(run / "result.json", json_text(result, 1) + '\n');
}

void remove_run_result(const Path& run) { std::filesystem::remove(run / "result.json"); }

}  // namespace fovea
