#include "fovea/workflow/training_session.h"

#include <torch/version.h>

#include <algorithm>
#include <utility>

#include "fovea/base/error.h"
#include "fovea/base/log.h"
#include "fovea/base/process.h"
#include "fovea/base/process_group.h"
#include "fovea/base/text.h"
#include "fovea/report/live_report.h"
#include "fovea/train/optim/schedule.h"
#include "fovea/train/processes.h"
#include "fovea/train/run/checkpoint.h"
#include "fovea/train/run/fingerprint.h"
#include "fovea/train/trainer.h"
#include "fovea/weights/pytorch/weights.h"
#include "fovea/workflow/pytorch_state.h"
#include "fovea/workflow/run_config.h"

namespace fovea {
namespace {

bool lies_within(const Path& inner, const Path& outer) {
  const Path relative =
      std::filesystem::weakly_canonical(absolute_path(inner))
          .lexically_relative(std::filesystem::weakly_canonical(absolute_path(outer)));
  return !relative.empty() && *relative.begin() != "..";
}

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
void require_apart_from_inputs(const TrainOptions& train, const OptionSet& options) {
  for (const Path& data : {train.data.data, train.data.val}) {
    if (std::filesystem::is_directory(data) && lies_within(train.out, data)) {
      throw InputError("{}: the run folder would lie inside the data, {}; choose another --out",
                       train.out.string(), data.string());
    }
  }
  for (const Option& option : options.all()) {
    for (const std::string& value : option.values()) {
      if (train.overwrite && option.is_path() && option.recorded && lies_within(value, train.out)) {
        throw InputError("{}: --overwrite would delete --{} {}", train.out.string(), option.name,
                         value);
      }
    }
  }
}

void require_consistent_options(const TrainOptions& train) {
  if (train.resume && train.overwrite) {
    throw InputError("--resume and --overwrite exclude each other");
  }
  if (train.init.file.empty() && (train.init.partial || train.init.carry_on)) {
    throw InputError("{} needs --init", train.init.partial ? "--init-partial" : "--carry-on");
  }
  if (train.init.partial && train.init.carry_on) {
    throw InputError("--init-partial starts a fresh optimiser, so it excludes --carry-on");
  }
  if (train.data.val_fraction + train.data.test_fraction >= 1) {
    throw InputError("--val-fraction and --test-fraction leave nothing to train on");
  }
  [[maybe_unused]] const Schedule known(train.settings.schedule);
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

void declare_options(OptionSet& options, TrainOptions& train) {
  options.heading("Run");
  options.add("out", train.out, "The run folder")
      .placeholder("RUN")
      .default_is("runs/TASK-TIME")
      .transient();
  options
      .add("resume", train.resume, "Carry on if the folder holds this run, and start it otherwise")
      .transient();
  options.add("overwrite", train.overwrite, "Replace the run that the folder holds").transient();
  declare_options(options, train.data);

  options.heading("Starting weights");
  options
      .add("init", train.init.file,
           "A model, a run, or PyTorch or safetensors weights to start from")
      .placeholder("FILE");
  options.add("init-partial", train.init.partial, "Load what fits of --init, and list the rest");
  options.add("pretrained", train.init.pretrained,
              "Start the backbone from ImageNet weights, fetched from Hugging Face");
  options.add("carry-on", train.init.carry_on,
              "Take the epoch and the optimiser's state from the PyTorch checkpoint in --init");
  options
      .add("finished-epochs", train.init.finished_epochs,
           "With --carry-on, the epochs that lie behind")
      .range(0, 1e9)
      .default_is("from the file");

  declare_options(options, train.settings);
  declare_options(options, train.machine);
  declare_options(options, train.processes);
}

TrainingSession::TrainingSession(std::string task, TrainOptions& train, OptionSet& options)
    : task_(std::move(task)), train_(train), options_(options) {
  train_.out = from_first_process(absolute_path(train_.out).string());
  require_consistent_options(train_);
  if (is_first_process()) {
    if (is_run_folder(train_.out)) {
      run_folder_ = std::make_unique<RunFolder>(train_.out);
    }
    require_usable_folder(train_);
    require_apart_from_inputs(train_, options_);
  }
  continues_ = holds_at_first_process(train_.resume && run_folder_ != nullptr);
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

TrainingSession::~TrainingSession() = default;

void TrainingSession::report(const std::vector<Finding>& findings) {
  require_no_errors(findings);
  for (const std::string& line : summarize_warnings(findings)) {
    log_warning(line);
  }
  findings_.insert(findings_.end(), findings.begin(), findings.end());
}

void TrainingSession::suggest_epochs(std::int64_t epochs) {
  options_.suggest(train_.settings.epochs, epochs);
}

void TrainingSession::suggest_steps(std::int64_t steps) {
  if (!options_.given(train_.settings.epochs)) {
    options_.suggest(train_.settings.steps, steps);
  }
}

void TrainingSession::begin(const SplitTable& split) {
  split_ = split;
  OptimizerSettings& optimizer = train_.settings.optimizer;
  optimizer.weight_decay = optimizer.weight_decay.value_or(default_weight_decay(optimizer));
  options_.find("epochs")->recorded = !train_.settings.steps;
  require_same_options(options_);

  log_info("settings: " + settings_summary(options_));
  log_info("run folder: " + folder().string());
  at::manual_seed(Key(train_.settings.seed).with("initial weights").bits());
}

bool TrainingSession::needs_starting_weights(const std::string& part) const {
  return !checkpoints_of(part).whole;
}

const CheckpointSearch& TrainingSession::checkpoints_of(const std::string& part) const {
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

std::optional<LoadReport> TrainingSession::load_init(torch::nn::Module& network) {
  const Path& file = train_.init.file;
  if (file.empty()) {
    return std::nullopt;
  }
  const bool is_ours = std::filesystem::is_directory(file) || is_model_file(file);
  const StateDict weights = is_ours ? read_model(file).weights : read_weights(file).weights;
  if (train_.init.partial) {
    return load_partial(network, weights, file.string());
  }
  try {
    load_strict(network, weights, file.string());
  } catch (const InputError& misfit) {
    throw InputError("{}\nAdd --init-partial to load what fits", misfit.what());
  }
  return LoadReport{};
}

Evaluation TrainingSession::fit(Task& task) { return fit(task, "", split_); }

Evaluation TrainingSession::fit(Task& task, const std::string& part, const SplitTable& split) {
  claim_folder();
  std::optional<RunFolder> part_folder;
  if (!part.empty()) {
    write_settings();
    part_folder.emplace(folder() / part);
    log_info(part + ":");
  }
  const RunFolder& place = part_folder ? *part_folder : *run_folder_;
  const CheckpointSearch& checkpoints = checkpoints_of(part);
  Trainer trainer(task, train_.settings, machine_, &place);
  trainer.hooks() = hooks_;
  if (!is_first_process()) {
    trainer.hooks().on_step = nullptr;
    trainer.hooks().on_epoch = nullptr;
  } else if (continues_) {
    // Before the settings are written, so that a refusal changes nothing.
    require_same_data(data_print(task), place.path());
    trainer.resume_from(checkpoints);
  }
  if (train_.init.carry_on && needs_starting_weights(part)) {
    carry_on_from_pytorch(task, trainer);
  }
  write_settings();
  if (is_first_process() && !std::filesystem::exists(place.path() / "split.csv")) {
    write_split(place.path() / "split.csv", split);
  }
  if (live_report_ == nullptr && is_first_process()) {
    live_report_ = std::make_unique<LiveReport>(folder(), task.goal().metric, to_json(findings_),
                                                Json::object());
  }

  FitResult result = trainer.fit();
  resumed_from_ += result.resumed_from;
  steps_taken_ += result.history.back().step;
  return std::move(result.validation);
}

void TrainingSession::claim_folder() {
  if (run_folder_ == nullptr) {
    run_folder_ = std::make_unique<RunFolder>(folder());
    // Another process may have come and gone while this one read the data.
    if (is_first_process() && !is_unused_folder(folder())) {
      throw InputError("{}: another process has begun a run in this folder", folder().string());
    }
  }
}

void TrainingSession::write_settings() {
  if (signals_ != nullptr) {
    return;
  }
  signals_ = std::make_unique<StopSignals>();
  if (!is_first_process()) {
    return;
  }
  if (!continues_) {
    run_folder_->clear();
  }
  remove_run_result(folder());
  write_file(folder() / "config.toml", run_config_text(task_, options_));
  open_log_file(folder() / "log.txt");
  if (!std::filesystem::exists(folder() / "split.csv")) {
    write_split(folder() / "split.csv", split_);
  }
}

void TrainingSession::carry_on_from_pytorch(Task& task, Trainer& trainer) const {
  const std::string source = train_.init.file.string();
  const WeightFile file = read_weights(train_.init.file);
  const StateDict state =
      pytorch_optimizer_state(file, task.network(), train_.settings.optimizer, source);
  const std::optional<std::int64_t> epochs =
      train_.init.finished_epochs ? train_.init.finished_epochs : pytorch_finished_epochs(file);
  if (!epochs) {
    throw InputError("{}: the file holds no `epoch`; give --finished-epochs", source);
  }
  log_info(fmt::format("{}: carrying on after {} epochs (--finished-epochs corrects that)", source,
                       *epochs));
  trainer.carry_on(*epochs, state);
}

void TrainingSession::add_to_report(const std::function<void(Material&)>& make) {
  if (live_report_ != nullptr) {
    const WorkingAlone alone;
    live_report_->add(make);
  }
}

void TrainingSession::report_early_end(const std::exception& cause) {
  if (live_report_ != nullptr) {
    live_report_->abandon(cause);
  }
}

Json TrainingSession::finish(Json result) {
  for (const std::string& line : summarize_warnings(findings_)) {
    log_warning(line);
  }
  result["steps"] = steps_taken_;
  result["resumed_from"] = resumed_from_;
  result["run"] = folder().string();
  if (std::filesystem::exists(folder() / "best.safetensors")) {
    result["model"] = (folder() / "best.safetensors").string();
  }
  result["findings"] = to_json(findings_);
  // First, as nothing comes back to a run that has its result.
  if (live_report_ != nullptr) {
    live_report_->finish(result);
  }
  if (is_first_process()) {
    write_run_result(folder(), result);
  }
  return result;
}

Json to_json(const Evaluation& evaluation) {
  return {{"samples", evaluation.samples}, {"metrics", to_json(evaluation.metrics)}};
}

}  // namespace fovea
