#include "fovea/report/run_log.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "fovea/base/text/text.h"

namespace fovea {
namespace {

constexpr std::ptrdiff_t kShownLogLines = 10;

std::optional<std::string> after_prefix(const std::string& line, std::string_view prefix) {
  return line.starts_with(prefix) ? std::optional(line.substr(prefix.size())) : std::nullopt;
}

/// From "20250131-140559".
std::string readable_time(const std::string& stamp) {
  return stamp.size() < 13
             ? stamp
             : fmt::format("{}-{}-{} {}:{}", stamp.substr(0, 4), stamp.substr(4, 2),
                           stamp.substr(6, 2), stamp.substr(9, 2), stamp.substr(11, 2));
}

void note_log_line(RunLog& log, const std::string& line) {
  if (const auto command = after_prefix(line, "command: ")) {
    log.commands.push_back(*command);
    log = {.commands = std::move(log.commands), .started = log.started};
  } else if (const auto stamp = after_prefix(line, "started: "); stamp && log.started.empty()) {
    log.started = readable_time(*stamp);
  } else if (line.starts_with("Fovea ")) {
    log.machine = line;
  } else if (const auto failure = after_prefix(line, "error: ")) {
    log.failure = *failure;
  } else if (line.ends_with("To carry on:")) {
    log.was_stopped = true;
  }
}

}  // namespace

RunLog read_run_log(const Path& path) {
  RunLog log;
  if (!std::filesystem::exists(path)) {
    return log;
  }
  const std::vector<std::string> lines = split(trim(read_file(path)), '\n');
  for (const std::string& line : lines) {
    note_log_line(log, line);
  }
  log.last_lines =
      join({lines.end() - std::min(std::ssize(lines), kShownLogLines), lines.end()}, "\n");
  return log;
}

}  // namespace fovea
