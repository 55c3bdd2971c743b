#include "fovea/cli/program.h"

#include <ATen/Parallel.h>
#include <c10/util/Exception.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "fovea/base/allowance.h"
#include "fovea/base/error.h"
#include "fovea/base/files/descriptor.h"
#include "fovea/base/log/log.h"
#include "fovea/base/process.h"
#include "fovea/base/process_group.h"
#include "fovea/base/text/text.h"
#include "fovea/cli/catalog.h"
#include "fovea/cli/commands.h"
#include "fovea/cli/help.h"
#include "fovea/cli/result_text.h"
#include "fovea/cli/task_choice.h"
#include "fovea/nn/memory/watch.h"
#include "fovea/train/processes.h"

namespace fovea {

const std::vector<CommandEntry>& all_commands() {
  static const std::vector<CommandEntry> commands = {
      {"train", "TASK DATA [--val DATA] [--out RUN]", "Trains a model", train_command},
      {"resume", "RUN", "Carries on from a run's newest whole checkpoint", resume_command},
      {"eval", "MODEL DATA", "Scores a model; --out adds a report, and --subset may stand for DATA",
       eval_command},
      {"predict", "MODEL INPUT... --out PATH", "Writes a model's predictions", predict_command},
      {"score", "TASK PREDICTIONS TRUTH", "Scores files that any tool wrote", score_command},
      {"compare", "TASK A B TRUTH | RUN RUN",
       "Tests whether two sets of predictions, or two runs, differ", compare_command},
      {"check", "TASK DATA [--val DATA]", "Audits data without training", check_command},
      {"inspect", "FILE [--save X.npy]", "Describes an image, DICOM, HDF5, weight or model file",
       inspect_command},
      {"import", "TASK WEIGHTS --model NAME --out FILE",
       "Makes a model file from PyTorch or safetensors weights", import_command},
      {"export", "MODEL --out FILE", "Writes a model as ONNX, or its weights for PyTorch",
       export_command},
      {"average", "MODEL... --out FILE", "Averages the weights of models", average_command},
      {"tile", "DATA --out DIR", "Cuts large labelled images into tiles", tile_command},
      {"report", "RUN...", "Writes a run's report, or compares several runs", report_command},
      {"bench", "[WORKLOAD]", "Times the trainer's step on synthetic tensors", bench_command},
      {"example", "TASK DIR", "Writes a small synthetic data set, with a recipe", example_command},
      {"options", "", "Prints the reference of every option, in Markdown", options_command},
      {"completion", "SHELL", "Prints a script that completes these words in a shell",
       completion_command},
  };
  return commands;
}

namespace {

std::string program_help() {
  std::string text =
      "Fovea trains and runs models on scientific and medical images.\n\n"
      "Usage: fovea COMMAND [ARGUMENT...] [OPTION...]\n\nCommands:\n";
  for (const CommandEntry& command : all_commands()) {
    text += help_row(command.name, command.summary);
  }
  return text + tasks_help() +
         "\nA MODEL is a model file or a run folder. `fovea COMMAND --help` and `fovea train TASK "
         "--help` show the\ncommon options, and --help-all shows every one.\n"
         "To try it:\n  fovea example classify demo\n  fovea train classify --config "
         "demo/recipe.toml --out runs/demo\n";
}

const CommandEntry& find_command(const std::string& name) {
  std::vector<std::string> names;
  for (const CommandEntry& command : all_commands()) {
    if (command.name == name) {
      return command;
    }
    names.push_back(command.name);
  }
  throw InputError("'{}' is not a command{} (`fovea --help` lists them)", name,
                   suggestion(name, names));
}

std::string command_help(const CommandEntry& command, HelpRequest help,
                         const std::vector<std::string>& arguments) {
  const auto is_among_arguments = [&](const std::string& word) {
    return std::ranges::count(arguments, word) > 0;
  };
  const CommandHelp described = describe_command(command);
  if (std::ranges::none_of(described.first_words, is_among_arguments)) {
    for (OptionHelp& option : help.options) {
      if (std::ranges::count(described.task_defaults, option.name, &OptionHelp::name) > 0) {
        option.default_text = "depends on the task";
      }
    }
  }
  return help.introduction + (is_among_arguments("--help-all") ? options_help(help.options)
                                                               : short_options_help(help.options));
}

void print_result(const std::string& text) {
  const bool has_failed = std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0;
  // A reader such as `head` has all that it wants.
  if (has_failed && errno != EPIPE) {
    throw Error("cannot write to standard output");
  }
}

int run_command(const std::vector<std::string>& arguments) {
  if (arguments.empty()) {
    std::fputs(program_help().c_str(), stderr);
    return 2;
  }
  const std::string& first = arguments.front();
  if (first == "help" && arguments.size() > 1) {
    std::vector<std::string> rest(arguments.begin() + 1, arguments.end());
    rest.emplace_back("--help");
    return run_command(rest);
  }
  if (first == "--help" || first == "--help-all" || first == "-h" || first == "help" ||
      first == "--version") {
    print_result(first == "--version" ? fmt::format("fovea {}\n", fovea_version())
                                      : program_help());
    return 0;
  }

  const CommandEntry& command = find_command(first);
  std::string line = "command: fovea";
  for (const std::string& argument : arguments) {
    line += ' ' + shell_quoted(argument);
  }
  log_to_file(line);

  // For the commands that set up no machine. LibTorch's default ignores quotas.
  at::set_num_threads(default_threads());
  Invocation call(
      trim(fmt::format("fovea {} {}", command.name, command.arguments)) + " [OPTION...]",
      command.summary, {arguments.begin() + 1, arguments.end()});
  try {
    const Json result = command.run(call);
    const FindingsShown findings =
        command.run == check_command ? FindingsShown::listed : FindingsShown::counted;
    const std::string text =
        call.wants_json() ? json_text(result) + '\n' : result_text(result, findings);
    const bool prints = is_first_process();
    leave_processes();
    if (prints) {
      log_to_file(trim(text));
      print_result(text);
    }
  } catch (const HelpRequest& help) {
    print_result(command_help(command, help, arguments));
  }
  return call.exit_status;
}

std::string failure_text(const std::exception& failure, const std::vector<std::string>& arguments) {
  if (!nn::is_out_of_memory(failure)) {
    const auto* of_libtorch = dynamic_cast<const c10::Error*>(&failure);
    return of_libtorch != nullptr ? of_libtorch->what_without_backtrace() : failure.what();
  }
  const std::string command = arguments.empty() ? "" : arguments.front();
  if (command == "train" || command == "check") {
    return "out of memory; try a smaller --batch-size or --cache-mb, --accumulate, or smaller "
           "inputs";
  }
  if (command == "resume") {
    return "out of memory; try a smaller --cache-mb, or a new run with a smaller --batch-size";
  }
  return command == "eval" || command == "predict"
             ? "out of memory; try a smaller --batch-size or --cache-mb, or smaller inputs"
             : "out of memory; try smaller inputs, or a machine with more";
}

int report_failure(const std::string& message, int status,
                   const std::vector<std::string>& arguments) {
  const std::optional<Failure> shared = fail_together(status, message);
  const Failure failure = shared.value_or(Failure{.status = status, .message = message});
  if (failure.is_shown) {
    log_from_any_rank((failure.status < 128 ? "error: " : "") + failure.message);
  }
  if (failure.is_first && std::ranges::find(arguments, "--json") != arguments.end()) {
    std::puts(json_text({{"error", failure.message}}).c_str());
  }
  if (shared) {
    std::fflush(stdout);
    std::_Exit(failure.status);
  }
  return status;
}

}  // namespace

int run_program(const std::vector<std::string>& arguments) {
  reserve_standard_streams();
  drop_malformed_thread_counts();
  // A closed pipe or a limit on file sizes is then a failed write, and does not kill a run.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return run_command(arguments);
  } catch (const Stopped& stop) {
    return report_failure(stop.what(), 128 + stop.signal(), arguments);
  } catch (const InputError& failure) {
    return report_failure(failure.what(), 2, arguments);
  } catch (const std::exception& failure) {
    return report_failure(failure_text(failure, arguments), 1, arguments);
  }
}

}  // namespace fovea
