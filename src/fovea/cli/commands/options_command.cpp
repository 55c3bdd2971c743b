#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "fovea/base/text/text.h"
#include "fovea/cli/catalog.h"
#include "fovea/cli/result_text.h"
#include "fovea/tasks/task_list.h"

namespace fovea {
namespace {

constexpr const char* kReferenceIntroduction = R"(# Options

`fovea options` writes this page from the options' declarations, and `make docs` puts it here. Each flag's name is also
its key in a `--config` file, and `--no-NAME` turns a switch off; see [Commands](commands.md). `eval` and `predict` take
the options of their model's task. `--help` shows a command's common options, and `--help-all` all of them.

)";

std::string markdown_text(const std::string& text) {
  constexpr std::string_view special = "\\*_<";
  std::string escaped;
  bool in_code = false;
  for (const char letter : text) {
    in_code = in_code != (letter == '`');
    if (letter == '|' || (!in_code && special.find(letter) != std::string_view::npos)) {
      escaped += '\\';
    }
    escaped += letter;
  }
  return escaped;
}

std::string section_link(std::string title) {
  const std::string label = title;
  std::ranges::replace(title, ' ', '-');
  return fmt::format("[{}](#{})", label, title);
}

std::string task_defaults_table(const CommandHelp& command, const std::string& task) {
  std::string rows;
  for (const OptionHelp& option : command.task_defaults) {
    if (option.task == task) {
      // A switch that is off has no text for its default.
      const char* none = option.value_name.empty() ? "off" : "none";
      rows += fmt::format("| `--{}` | {} |\n", option.name,
                          option.default_text.empty() ? none : markdown_text(option.default_text));
    }
  }
  return rows.empty()
             ? ""
             : fmt::format("\n| Shared option | Default for {} |\n|---|---|\n{}", task, rows);
}

/// An option's row stands once, in the first section that has it. Later ones refer to that.
class ReferencePage {
 public:
  void add_command(const CommandHelp& command) {
    const CommandEntry& entry = command.entry;
    text_ +=
        fmt::format("\n## {}\n\n`{}`\n\n{}.\n", entry.name,
                    trim(fmt::format("fovea {} {}", entry.name, entry.arguments)), entry.summary);
    text_ += section_body(entry.name, command.options, "");
    for (const TaskEntry& task : all_tasks()) {
      const std::string title = entry.name + " " + task.name;
      const std::string body =
          section_body(title, command.options, task.name) + task_defaults_table(command, task.name);
      if (!body.empty()) {
        text_ += fmt::format("\n### {}\n{}", title, body);
      }
    }
  }

  const std::string& text() const { return text_; }

 private:
  std::string section_body(const std::string& title, const std::vector<OptionHelp>& options,
                           const std::string& task) {
    std::string rows;
    std::map<std::string, std::vector<std::string>> repeated;
    for (const OptionHelp& option : options) {
      if (option.task != task) {
        continue;
      }
      const std::string row =
          fmt::format("| {} | {} | {} | {} |\n", markdown_text("`" + option.usage() + "`"),
                      markdown_text(option.help), markdown_text(join(option.rules, "; ")),
                      markdown_text(option.default_text));
      if (const auto [first, is_new] = section_of_row_.emplace(row, title); is_new) {
        rows += row;
      } else {
        repeated[first->second].push_back("`--" + option.name + "`");
      }
    }
    std::string body =
        rows.empty() ? "" : "\n| Option | Meaning | Values | Default |\n|---|---|---|---|\n" + rows;
    for (const auto& [section, flags] : repeated) {
      body += fmt::format("\nAs for {}: {}.\n", section_link(section), join(flags, ", "));
    }
    return body;
  }

  std::string text_;
  std::map<std::string, std::string> section_of_row_;
};

}  // namespace

Json options_command(Invocation& call) {
  OptionSet options;
  call.parse(options, 0, 0);

  ReferencePage page;
  std::vector<std::string> links;
  for (const CommandHelp& command : describe_commands()) {
    links.push_back(section_link(command.entry.name));
    page.add_command(command);
  }
  return {{kPlainText, kReferenceIntroduction + join(links, " · ") + '\n' + page.text()}};
}

}  // namespace fovea
