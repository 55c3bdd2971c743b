// The scripts hold every word themselves: asking the program would cost 0.5 s for each key press.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/cli/catalog.h"
#include "fovea/cli/result_text.h"

namespace fovea {
namespace {

constexpr const char* kBashScript =
    R"(# Completion of fovea for bash, written by `fovea completion bash`.
_fovea() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD-1]}}
  local command=${{COMP_WORDS[1]}} first= chosen= earlier= flags= choices= value=
  # Bash cuts --flag=value into three words.
  if [[ $word == = ]]; then word=; elif [[ $previous == = ]]; then previous=${{COMP_WORDS[COMP_CWORD-2]}}; fi
  case $command in
{first_words}  esac
  for earlier in "${{COMP_WORDS[@]:2:COMP_CWORD>2 ? COMP_CWORD-2 : 0}}"; do
    if [[ -z $chosen && " $first " == *" $earlier "* ]]; then chosen=$earlier; fi
  done
  case "$command $chosen" in
{contexts}  esac
  if ((COMP_CWORD == 1)); then
    choices="{names} --help --version"
  elif [[ -z $value && $word == -* ]]; then
    choices="$flags --help --help-all"
  elif [[ -z $value && -z $chosen ]]; then
    choices=$first
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
  if [[ -z $choices && $value != text ]]; then compopt -o default; fi
}}
complete -F _fovea fovea
)";

constexpr const char* kZshScript = R"sh(#compdef fovea
# Completion of fovea for zsh, written by `fovea completion zsh`.
_fovea() {{
  local -a subcommands first specs
  subcommands=({described})
  if ((CURRENT == 2)); then
    _describe command subcommands
    compadd -- --help --version
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
{first_words}  esac
  local -a earlier=($words[2,CURRENT-1])
  local -a chosen=(${{earlier:*first}})
  case "$words[1] $chosen[1]" in
{contexts}  esac
  (($#first)) && specs+="1:name:($first)"
  _arguments $specs '--help[List the common options]' '--help-all[List every option]' \
    '*:file:_files'
}}
if [[ $funcstack[1] == _fovea ]]; then _fovea "$@"; else compdef _fovea fovea; fi
)sh";

constexpr const char* kFishScript =
    R"(# Completion of fovea for fish, written by `fovea completion fish`.
function __fovea_in --argument-names command task
    set -l words (commandline -opc)
    test "$words[2]" = $command; and begin; test -z "$task"; or contains -- $task $words[3..]; end
end
complete -c fovea -l help -d 'List the common options'
complete -c fovea -n 'not __fish_use_subcommand' -l help-all -d 'List every option'
complete -c fovea -n __fish_use_subcommand -l version -d 'Print the version'
)";

/// What may follow a command, or a command and a task.
struct CompletionContext {
  /// For a shell's `case` over "COMMAND FIRST-WORD".
  std::string pattern;
  std::vector<OptionHelp> options;
};

std::string shell_literal(const std::string& text) {
  return "'" + join(split(text, '\''), R"('\'')") + "'";
}

/// An option that several tasks have stands once, with all their choices.
std::vector<OptionHelp> options_for(const CommandHelp& command, const std::string& task) {
  std::vector<OptionHelp> merged;
  for (const OptionHelp& option : command.options) {
    if (command.names_task && !option.task.empty() && option.task != task) {
      continue;
    }
    const auto known = std::ranges::find(merged, option.name, &OptionHelp::name);
    if (known == merged.end()) {
      merged.push_back(option);
      if (option.is_negatable) {
        merged.push_back({"no-" + option.name, "", "Turns off --" + option.name, "", option.task});
      }
      continue;
    }
    for (const std::string& choice : option.choices) {
      if (std::ranges::count(known->choices, choice) == 0) {
        known->choices.push_back(choice);
      }
    }
  }
  return merged;
}

std::vector<CompletionContext> completion_contexts(const std::vector<CommandHelp>& commands) {
  std::vector<CompletionContext> contexts;
  for (const CommandHelp& command : commands) {
    const std::string& name = command.entry.name;
    if (command.names_task) {
      for (const std::string& task : command.first_words) {
        contexts.push_back({fmt::format("'{} {}'", name, task), options_for(command, task)});
      }
    }
    contexts.push_back({fmt::format("'{} '*", name), options_for(command, "")});
  }
  return contexts;
}

/// `assignment` takes the words.
std::string first_word_cases(const std::vector<CommandHelp>& commands,
                             fmt::format_string<std::string> assignment) {
  std::string cases;
  for (const CommandHelp& command : commands) {
    if (!command.first_words.empty()) {
      cases += fmt::format("    {}) {};;\n", command.entry.name,
                           fmt::format(assignment, join(command.first_words, " ")));
    }
  }
  return cases;
}

std::string bash_case(const CompletionContext& context) {
  std::vector<std::string> flags;
  std::map<std::string, std::vector<std::string>> flags_by_action;
  for (const OptionHelp& option : context.options) {
    flags.push_back("--" + option.name);
    if (!option.value_name.empty()) {
      flags_by_action[fmt::format("value={} choices={}", option.takes_path ? "path" : "text",
                                  shell_literal(join(option.choices, " ")))]
          .push_back(flags.back());
    }
  }
  std::string text = fmt::format("    {})\n      flags='{}'\n      case $previous in\n",
                                 context.pattern, join(flags, " "));
  for (const auto& [action, takers] : flags_by_action) {
    text += fmt::format("        {}) {};;\n", join(takers, "|"), action);
  }
  return text + "      esac;;\n";
}

std::string bash_script(const std::vector<CommandHelp>& commands) {
  std::vector<std::string> names;
  for (const CommandHelp& command : commands) {
    names.push_back(command.entry.name);
  }
  std::string contexts;
  for (const CompletionContext& context : completion_contexts(commands)) {
    contexts += bash_case(context);
  }
  return fmt::format(kBashScript, fmt::arg("names", join(names, " ")),
                     fmt::arg("first_words", first_word_cases(commands, "first='{}'")),
                     fmt::arg("contexts", contexts));
}

std::string zsh_specification(const OptionHelp& option) {
  const std::string help = join(split(option.help, ']'), "\\]");
  if (option.value_name.empty()) {
    return fmt::format("--{}[{}]", option.name, help);
  }
  const std::string action = option.choices.empty() ? " " : "(" + join(option.choices, " ") + ")";
  return fmt::format("*--{}=[{}]:{}:{}", option.name, help,
                     join(split(option.value_name, ':'), "\\:"),
                     option.takes_path ? "_files" : action);
}

std::string zsh_script(const std::vector<CommandHelp>& commands) {
  std::string described;
  for (const CommandHelp& command : commands) {
    described += "\n    " + shell_literal(command.entry.name + ":" + command.entry.summary);
  }
  std::string contexts;
  for (const CompletionContext& context : completion_contexts(commands)) {
    contexts += fmt::format("    {}) specs=(", context.pattern);
    for (const OptionHelp& option : context.options) {
      contexts += "\n      " + shell_literal(zsh_specification(option));
    }
    contexts += ");;\n";
  }
  return fmt::format(kZshScript, fmt::arg("described", described),
                     fmt::arg("first_words", first_word_cases(commands, "first=({})")),
                     fmt::arg("contexts", contexts));
}

std::string fish_line(const std::string& condition, const OptionHelp& option) {
  std::string value = option.value_name.empty() ? "" : " -x";
  if (option.takes_path) {
    value = " -r -F";
  } else if (!option.choices.empty()) {
    value += " -a " + shell_literal(join(option.choices, " "));
  }
  return fmt::format("complete -c fovea -n '__fovea_in {}' -l {}{} -d {}\n", trim(condition),
                     option.name, value, shell_literal(option.help));
}

std::string fish_script(const std::vector<CommandHelp>& commands) {
  std::string text = kFishScript;
  for (const CommandHelp& command : commands) {
    const std::string& name = command.entry.name;
    text += fmt::format("complete -c fovea -n __fish_use_subcommand -f -a {} -d {}\n", name,
                        shell_literal(command.entry.summary));
    if (!command.first_words.empty()) {
      text += fmt::format(
          "complete -c fovea -n '__fovea_in {0}; and not __fish_seen_subcommand_from {1}' -f -a "
          "'{1}'\n",
          name, join(command.first_words, " "));
    }
    for (const OptionHelp& option : options_for(command, "")) {
      text += fish_line(name, option);
    }
    for (const std::string& task : command.first_words) {
      for (const OptionHelp& option : options_for(command, task)) {
        text += option.task == task ? fish_line(name + " " + task, option) : "";
      }
    }
  }
  return text;
}

}  // namespace

Json completion_command(Invocation& call) {
  const std::map<std::string, std::string (*)(const std::vector<CommandHelp>&)> writers = {
      {"bash", bash_script}, {"fish", fish_script}, {"zsh", zsh_script}};
  for (const auto& entry : writers) {
    call.first_words.push_back(entry.first);
  }
  call.details = fmt::format(
      "SHELL is one of {}. An installation has these scripts under share/ already.\n"
      "For one session of bash or zsh:  source <(fovea completion SHELL)\n",
      join(call.first_words, ", "));
  OptionSet options;
  const std::string shell = call.parse(options, 1, 1).front();
  if (!writers.contains(shell)) {
    throw InputError("shell '{}' is not one of {}", shell, join(call.first_words, ", "));
  }
  return {{kPlainText, writers.at(shell)(describe_commands())}};
}

}  // namespace fovea
