// fovea.fit(): a UserTask in a run folder.
#include <c10/util/ScopeExit.h>
#include <torch/library.h>

#include "fovea/base/error.h"
#include "fovea/base/log/log.h"
#include "fovea/base/process_group.h"
#include "fovea/nn/ops/kernel_choice.h"
#include "fovea/python/fit_options.h"
#include "fovea/python/questions.h"
#include "fovea/python/user_task.h"
#include "fovea/score/scorer.h"
#include "fovea/train/processes.h"
#include "fovea/workflow/train/run_config.h"
#include "fovea/workflow/train/run_session.h"

namespace fovea::python {
namespace {

/// `words` are names and values in turn.
void assign_keywords(OptionSet& options, const std::vector<std::string>& words) {
  std::map<std::string, std::vector<std::string>> values;
  for (std::size_t index = 0; index + 1 < words.size(); index += 2) {
    values[words[index]].push_back(words[index + 1]);
  }
  for (const auto& [name, texts] : values) {
    options.find(name)->assign(texts, "--" + name);
  }
}

SplitTable split_by_keyword(const Task& task) {
  SplitTable split;
  const DataPrint sizes = data_print(task);
  for (std::int64_t index = 0; index < sizes.training; ++index) {
    split.rows.push_back({fmt::format("data[{}]", index), Subset::train});
  }
  for (std::int64_t index = 0; index < sizes.validation; ++index) {
    split.rows.push_back({fmt::format("val[{}]", index), Subset::val});
  }
  return split;
}

Json user_metric_info(const Json& names, const Goal& goal) {
  std::vector<MetricInfo> declared = {{.name = "loss", .title = "Loss", .direction = -1}};
  for (const std::string& name : names.get<std::vector<std::string>>()) {
    const int direction = name != goal.metric ? 0 : goal.higher_is_better ? 1 : -1;
    declared.insert(direction != 0 ? declared.begin() : declared.end(),
                    {.name = name, .title = name, .direction = direction});
  }
  return to_json(declared);
}

Json result_of_fit(const FitResult& fit, const RunStart& start) {
  Json result = {{"samples", fit.validation.samples},
                 {"metrics", to_json(fit.validation.metrics)},
                 {"metric_info", start.metric_info},
                 {"scored", "val"},
                 {"chosen", fit.chosen},
                 {"split", {{"train", start.data.training}, {"val", start.data.validation}}},
                 {"findings", to_json(start.findings)}};
  if (fit.optimistic) {
    result["optimistic"] = true;
  }
  return result;
}

/// False for a run that failed before it saved a step: the mended call may be another.
bool take_up_fit(TrainOptions& train, OptionSet& options) {
  const Path run = absolute_path(train.out);
  require_run_of_task(run, kCustomTask);
  if (!search_checkpoints(checkpoint_folder(run)).whole) {
    train.resume = false;
    train.overwrite = true;
    return false;
  }
  // A call is all of its settings, so a keyword that was taken out of it is a change.
  train.settings.optimizer.weight_decay = weight_decay_of(train.settings.optimizer);
  for (const std::string& name : options.names()) {
    Option& option = *options.find(name);
    option.given = option.given || (name != "steps" && !is_about_machine(option));
  }
  apply_run_config(run, options, train, nullptr);
  return true;
}

Json fit_in_folder(const Json& description, at::TensorList tensors,
                   const std::vector<std::string>& words) {
  TrainOptions train;
  OptionSet options;
  declare_fit_options(options, train);
  assign_keywords(options, words);
  options.suggest(train.resume, !train.overwrite);
  require_consistent_options(train);
  const bool has_threads = options.given(train.machine.threads);
  const bool takes_up = train.resume && is_run_folder(train.out) && take_up_fit(train, options);
  ProcessSettings processes = train.processes;
  processes.processes = 1;
  join_processes(processes, train.machine, "fit");
  if (takes_up && !has_threads) {
    forget_other_share_of_cores(train);
  }
  train.processes.processes = process_count();
  ask("start_workers", {{"count", train.machine.workers.value_or(0)}});
  RunSession session(kCustomTask, train, options, {});
  try {
    UserTask task(description, tensors);
    task.network().to(session.machine().device);
    ask("move_to", {{"device", session.machine().device.str()}});
    const RunStart start{split_by_keyword(task),
                         data_print(task),
                         {},
                         user_metric_info(description.at("metrics"), task.goal())};
    if (session.continues() && is_first_process()) {
      require_same_data(start.data, session.folder());
    }
    session.begin(start);
    const FitResult fit = session.fit(
        task, {"", start.split, [&](Trainer& trainer) { trainer.hooks() = task.hooks(); },
               [](const Path&) {}});
    Json result = session.finish(result_of_fit(fit, start));
    for (const EpochRecord& record : fit.history) {
      result["history"].push_back(to_json(record));
    }
    leave_processes();
    return result;
  } catch (const std::exception& failure) {
    session.report_early_end(failure);
    throw;
  }
}

void print_in_python(const std::string& text) {
  // A failed backward pass leaves its exception raised in Python, which must not run until it is
  // out.
  if (std::uncaught_exceptions() > 0 || std::current_exception() != nullptr) {
    std::fputs(text.c_str(), stderr);
    return;
  }
  try {
    ask("log", {{"text", text}});
  } catch (const Error&) {
    // A closed stream must not end a run, and this is where it would be reported.
    return;
  }
}

Json failure_of_fit(int status, const std::string& message) {
  fail_together(status, message);
  return {{"status", status}, {"error", message}};
}

/// The result as JSON, or the `error` with the `status` that the program would exit with.
std::string fit(const std::string& description, at::TensorList tensors,
                const std::vector<std::string>& words, bool is_terminal) {
  redirect_log(print_in_python, is_terminal);
  const auto restore =
      c10::make_scope_exit([threads = at::get_num_threads(), fast = nn::fast_kernels()] {
        open_log_file({});
        mute_log(false);
        redirect_log(nullptr, false);
        at::set_num_threads(threads);
        nn::set_fast_kernels(fast);
      });
  const at::AutoGradMode records(true);
  try {
    return json_text(fit_in_folder(Json::parse(description), tensors, words));
  } catch (const Stopped& stop) {
    return json_text(failure_of_fit(128 + stop.signal(), stop.what()));
  } catch (const InputError& fault) {
    return json_text(failure_of_fit(2, fault.what()));
  } catch (const Error& failure) {
    return json_text(failure_of_fit(1, failure.what()));
  } catch (const std::exception& failure) {
    // From a backward pass, it may be Python's own.
    fail_together(1, failure.what());
    throw;
  }
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(fovea, library) {
  library.def("fit", torch::dispatch(c10::DispatchKey::CompositeImplicitAutograd, fit));
}

}  // namespace fovea::python
