#include "fovea/workflow/train/run_session.h"

#include <torch/version.h>

#include <algorithm>
#include <utility>

#include "fovea/base/error.h"
#include "fovea/base/files/output_path.h"
#include "fovea/base/log/log.h"
#include "fovea/base/process.h"
#include "fovea/base/process_group.h"
#include "fovea/base/text/text.h"
#include "fovea/report/live_report.h"
#include "fovea/train/processes.h"
#include "fovea/train/trainer.h"
#include "fovea/workflow/train/run_config.h"
#include "fovea/workflow/train/run_files.h"

namespace fovea {
namespace {

void require_usable_folder(const TrainOptions& train) {
  const std::string folder = train.out.string();
  if (is_unused_folder(train.out)) {
    return;
  }
  if (!is_run_folder(train.out)) {
    throw InputError(
        "{}: this exists and is not a run folder, so Fovea leaves it alone; choose another --out",
        folder);
  }
  if (!train.resume && !train.overwrite) {
    throw InputError(
        "{}: the folder already holds a run; add --resume to carry on, --overwrite to replace it, "
        "or choose another --out",
        folder);
  }
}

// A run must neither write among the user's data nor clear what it reads.
void require_apart_from_inputs(const Path& out, const TrainOptions& train,
                               const OptionSet& options) {
  for (const Path& data : {train.data.data, train.data.val}) {
    if (std::filesystem::is_directory(data) && lies_within(out, data)) {
      throw InputError("{}: the run folder would lie inside the data, {}; choose another --out",
                       out.string(), data.string());
    }
  }
  for (const Option& option : options.all()) {
    for (const std::string& value : option.values()) {
      if (train.overwrite && !train.out.empty() && option.is_path() && option.recorded &&
          lies_within(value, out)) {
        throw InputError("{}: --overwrite would delete --{} {}", train.out.string(), option.name,
                         value);
      }
    }
  }
}

// What the task chose, and what matters most of the rest.
std::string settings_summary(const OptionSet& options) {
  const std::vector<std::string> always = {"model",     "epochs", "steps",    "batch-size",
                                           "optimizer", "lr",     "schedule", "augment"};
  std::vector<std::string> parts;
  for (const Option& option : options.all()) {
    const std::string value = join(option.values(), ",");
    const bool is_notable =
        value != option.default_text || std::ranges::find(always, option.name) != always.end();
    if (option.recorded && !value.empty() && is_notable && !option.is_path() &&
        !is_about_machine(option)) {
      parts.push_back(option.name + " " + value);
    }
  }
  return join(parts, ", ");
}

}  // namespace

RunSession::RunSession(std::string task, TrainOptions& train, OptionSet& options,
                       std::vector<std::string> task_files)
    : task_(std::move(task)), train_(train), options_(options), task_files_(std::move(task_files)) {
  // Without --out, begin() finds the folder.
  train_.out = from_first_process(train_.out.empty() ? "" : absolute_path(train_.out).string());
  if (is_first_process()) {
    const Path out = train_.out.empty() ? Path(kRunsFolder) / task_ : train_.out;
    require_writable(out);
    if (!train_.out.empty()) {
      if (is_run_folder(out)) {
        run_folder_ = std::make_unique<RunFolder>(out);
      }
      require_usable_folder(train_);
    }
    require_apart_from_inputs(out, train_, options_);
  }
  continues_ = holds_at_first_process(train_.resume && run_folder_ != nullptr);
  replaces_ = holds_at_first_process(!continues_ && run_folder_ != nullptr);
  // Now, as processes with other settings may not come to ask at the same point.
  checkpoints_of("");

  machine_ = set_up_machine(own_share(train_.machine));
  if (machine_.device.is_cuda()) {
    options_.suggest(train_.machine.precision, "auto");
    machine_ = set_up_machine(own_share(train_.machine));
  }
  train_.machine.threads = machine_.threads;
  train_.machine.precision = precision_name(machine_);
  log_info(
      fmt::format("Fovea {}, LibTorch {}, {}", fovea_version(), TORCH_VERSION, describe(machine_)));
}

RunSession::~RunSession() = default;

std::optional<SplitTable> RunSession::stored_split(const std::string& part) const {
  const Path path = folder() / part / "split.csv";
  const bool is_there = continues_ && is_first_process() && std::filesystem::exists(path);
  const std::string bytes = from_first_process(is_there ? read_file(path) : "");
  return bytes.empty() ? std::nullopt : std::optional(parse_stored_split(bytes, path));
}

bool RunSession::is_of_format_1() const {
  return continues_ && is_first_process() && configured_format(folder() / "config.toml") == 1;
}

bool RunSession::needs_starting_weights(const std::string& part) const {
  return !checkpoints_of(part).whole;
}

const CheckpointSearch& RunSession::checkpoints_of(const std::string& part) const {
  const auto [entry, is_new] = checkpoints_.try_emplace(part);
  CheckpointSearch& search = entry->second;
  if (is_new && continues_) {
    if (is_first_process()) {
      search = search_checkpoints(checkpoint_folder(folder() / part));
    }
    if (holds_at_first_process(search.whole.has_value()) && !is_first_process()) {
      search.whole.emplace();
    }
  }
  return search;
}

void RunSession::begin(RunStart start) {
  start_ = std::move(start);
  train_.settings.optimizer.weight_decay = weight_decay_of(train_.settings.optimizer);
  options_.find("epochs")->recorded = !train_.settings.steps && takes_steps(train_.settings);
  require_same_options(options_);
  // Before anything is written, as any fold may refuse to carry on.
  for (int fold = 0; fold < train_.data.folds.value_or(0); ++fold) {
    const Path place = folder() / fold_name(fold);
    if (replaces_ && is_first_process() && is_run_folder(place)) {
      throw InputError("{}: this is a run of its own, where a fold would go; choose another --out",
                       place.string());
    }
    checkpoints_of(fold_name(fold));
  }
  if (train_.out.empty()) {
    train_.out = from_first_process(is_first_process() ? make_new_run_folder(task_).string() : "");
  }
  log_info("settings: " + settings_summary(options_));
  log_info("run folder: " + folder().string());
}

std::unique_ptr<RunFolder> RunSession::open_part(const Task& task, const std::string& part) {
  claim_folder();
  if (part.empty()) {
    return nullptr;
  }
  // A folder that holds a fold must already be a run.
  if (!replaces_) {
    write_start(task, part);
  }
  log_info(part + ":");
  return std::make_unique<RunFolder>(folder() / part);
}

void RunSession::write_part(const Task& task, const FitSetup& setup) {
  write_start(task, setup.part);
  if (!is_first_process()) {
    return;
  }
  const Path place = folder() / setup.part;
  if (!std::filesystem::exists(place / "split.csv")) {
    write_split(place / "split.csv", setup.split);
  }
  setup.write(place);
}

void RunSession::keep_without_steps(const Task& task, const FitSetup& setup) {
  const std::unique_ptr<RunFolder> part_folder = open_part(task, setup.part);
  write_part(task, setup);
}

FitResult RunSession::fit(Task& task, const FitSetup& setup) {
  const std::unique_ptr<RunFolder> part_folder = open_part(task, setup.part);
  Trainer trainer(task, train_.settings, machine_,
                  part_folder ? part_folder.get() : run_folder_.get());
  if (const CheckpointSearch& found = checkpoints_of(setup.part); is_first_process()) {
    trainer.resume_from(found);
  }
  setup.prepare(trainer);
  if (replaces_ && !has_written()) {
    trainer.hold_writing([&] { write_part(task, setup); });
  } else {
    write_part(task, setup);
  }
  FitResult result = trainer.fit();
  resumed_from_ += result.resumed_from;
  steps_taken_ += result.history.back().step;
  return result;
}

void RunSession::claim_folder() {
  if (run_folder_ == nullptr) {
    run_folder_ = std::make_unique<RunFolder>(folder());
    // Another process may have come and gone while this one read the data.
    if (is_first_process() && !is_unused_folder(folder())) {
      throw InputError("{}: another process has begun a run in this folder", folder().string());
    }
  }
}

void RunSession::write_start(const Task& task, const std::string& part) {
  if (has_written()) {
    return;
  }
  signals_ = std::make_unique<StopSignals>();
  if (!is_first_process()) {
    return;
  }
  if (replaces_) {
    remove_run_files(folder(), part, task_files_);
  } else if (is_of_format_1()) {
    // It has been compared, and its checksums are of another kind.
    std::filesystem::remove(folder() / "data.json");
  }
  remove_run_result(folder());
  write_file(folder() / "config.toml", run_config_text(task_, folder(), options_));
  open_log_file(folder() / "log.txt");
  if (!std::filesystem::exists(folder() / "split.csv")) {
    write_split(folder() / "split.csv", start_.split);
  }
  if (!std::filesystem::exists(folder() / "data.json")) {
    require_same_data(start_.data, folder());
  }
  live_report_ = std::make_unique<LiveReport>(folder(), task.goal().metric,
                                              to_json(start_.findings), start_.metric_info);
}

void RunSession::add_to_report(const std::function<void(Material&)>& make) {
  if (live_report_ != nullptr) {
    const WorkingAlone alone;
    live_report_->add(make);
  }
}

void RunSession::report_early_end(const std::exception& cause) {
  if (live_report_ != nullptr) {
    live_report_->abandon(cause);
  }
}

Json RunSession::finish(Json result) {
  result["steps"] = steps_taken_;
  result["resumed_from"] = resumed_from_;
  result["run"] = folder().string();
  result["model"] = (train_.data.folds ? folder() : folder() / "best.safetensors").string();
  // First, as nothing comes back to a run that has its result.
  if (live_report_ != nullptr) {
    live_report_->finish(result);
  }
  if (is_first_process()) {
    write_run_result(folder(), result);
  }
  return result;
}

}  // namespace fovea
