#include "fovea/workflow/train/run_config.h"

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/files/folder_lock.h"
#include "fovea/base/files/permissions.h"
#include "fovea/base/json/json_reader.h"
#include "fovea/base/log/log.h"
#include "fovea/base/options/config_file.h"
#include "fovea/base/process.h"
#include "fovea/base/process_group.h"
#include "fovea/base/text/text.h"
#include "fovea/train/processes.h"
#include "fovea/train/run_folder.h"

namespace fovea {
namespace {

bool may_change_on_resume(const Option& option) {
  return is_about_machine(option) || option.heading == "Saving" || option.name == "encoding";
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

std::string configured_value(const Path& config, const char* key) {
  const std::vector<ConfigEntry> entries = read_config(config);
  const auto found = std::ranges::find(entries, key, &ConfigEntry::key);
  return found == entries.end() ? "" : join(found->values, ",");
}

/// Where the run was when its paths were written; empty if that is not known.
Path earlier_run_folder(const Path& config) {
  const Path log = config.parent_path() / "log.txt";
  if (configured_format(config) != 1 || !std::filesystem::exists(log)) {
    return configured_value(config, "run-folder");
  }
  // Format 1 has it only in the log.
  constexpr std::string_view kMark = "\nrun folder: ";
  const std::string text = read_file(log);
  const std::size_t mark = text.rfind(kMark);
  const std::size_t begin = mark + kMark.size();
  return mark == std::string::npos ? "" : text.substr(begin, text.find('\n', begin) - begin);
}

}  // namespace

std::int64_t configured_format(const Path& config) {
  const std::string text = configured_value(config, "run-format");
  const std::int64_t format =
      text.empty() ? 0 : parse_integer(text).value_or(kRunFormatVersion + 1);
  if (format > kRunFormatVersion) {
    throw InputError(
        "{}: the run has format version {}, but Fovea {} reads up to version {}; use a newer Fovea",
        config.string(), text, fovea_version(), kRunFormatVersion);
  }
  return format;
}

std::string configured_task(const Path& config) {
  configured_format(config);
  return configured_value(config, "task");
}

void require_run_of_task(const Path& run, const std::string& task) {
  if (const std::string stored = configured_task(run / "config.toml"); stored != task) {
    throw InputError("{}: the run is one of {}, not {}", run.string(), stored, task);
  }
}

void forget_other_share_of_cores(TrainOptions& train) {
  if (parse_integer(configured_value(train.out / "config.toml", "processes")).value_or(1) !=
      process_count()) {
    train.machine.threads.reset();
  }
}

Path owning_run(const Path& folder) {
  if (!std::filesystem::exists(folder / "split.csv")) {
    return {};
  }
  const Path owner = is_run_folder(folder) ? folder : absolute_path(folder).parent_path();
  return is_run_folder(owner) ? owner : Path();
}

std::int64_t configured_folds(const Path& run) {
  return parse_integer(configured_value(run / "config.toml", "folds")).value_or(0);
}

Path configured_data(const Path& run) {
  Path data = configured_value(run / "config.toml", "data");
  OptionSet options;
  options.add("data", data, "");
  follow_moved_run(run / "config.toml", options);
  return data;
}

void follow_moved_run(const Path& config, OptionSet& options) {
  const Path before = earlier_run_folder(config);
  const Path now = absolute_path(config).parent_path();
  if (before.empty() || before == now) {
    return;
  }
  for (const ConfigEntry& entry : read_config(config)) {
    Option* option = options.find(entry.key);
    if (option == nullptr || !option->is_path() || option->values() != entry.values) {
      continue;
    }
    std::vector<std::string> paths = entry.values;
    for (std::string& path : paths) {
      const Path moved = absolute_path(now / Path(path).lexically_relative(before));
      path = std::filesystem::exists(moved) ? moved.string() : path;
    }
    option->assign(paths, config.string());
  }
}

std::string run_config_text(const std::string& task, const Path& run, const OptionSet& options) {
  Path folder = run;
  OptionSet header;
  header.add("run-folder", folder, "");
  return fmt::format(
      "# Every setting as resolved. Passing this file to --config repeats the run.\n"
      "run-format = {}\ntask = \"{}\"\n{}{}",
      kRunFormatVersion, task, config_text(header), config_text(options));
}

bool apply_run_config(const Path& run, OptionSet& options, TrainOptions& train, TaskKind* kind) {
  std::map<std::string, std::string> wanted;
  for (const std::string& name : options.names()) {
    Option& option = *options.find(name);
    if (option.given && option.recorded) {
      wanted[name] = option_value_text(option);
      option.given = false;
    }
  }
  if (wanted.contains("steps")) {
    wanted.erase("epochs");
  }
  // Also where it is the task's default, which must not outweigh a stored length in epochs.
  train.settings.steps.reset();
  apply_config(run / "config.toml", options, kConfigHeaderKeys);
  follow_moved_run(run / "config.toml", options);
  if (kind != nullptr && configured_format(run / "config.toml") == 1) {
    // What such a run did without recording it.
    train.settings.choose = "best";
    train.data.keep_leaks = true;
    kind->upgrade_format_1_options();
  }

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

void remove_run_result(const Path& run) {
  require_folder_still_ours(run);
  remove_until_replaced(run / "result.json");
}

}  // namespace fovea
