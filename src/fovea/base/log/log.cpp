#include "fovea/base/log/log.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <mutex>
#include <string>

#include "fovea/base/error.h"
#include "fovea/base/text/escapes.h"

namespace fovea {
namespace {

constexpr std::size_t kMostBacklogBytes = std::size_t{1} << 20U;

std::atomic<bool> log_is_muted = false;

struct LogState {
  std::mutex mutex;
  Path file;
  std::string backlog;
  int status_rows = 0;
  std::function<void(const std::string&)> print;
  std::atomic<bool> is_redirected_to_pipe = false;
};

LogState& log_state() {
  static LogState state;
  return state;
}

void print_to_terminal(const std::string& text) {
  if (const auto& print = log_state().print) {
    print(text);
  } else {
    std::fwrite(text.data(), 1, text.size(), stderr);
  }
}

std::size_t terminal_columns() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string erase_status(LogState& state) {
  std::string codes;
  if (state.status_rows > 0) {
    codes =
        state.status_rows > 1 ? fmt::format("\r\x1b[{}A\x1b[J", state.status_rows - 1) : "\r\x1b[J";
  }
  state.status_rows = 0;
  return codes;
}

void record_in_log(LogState& state, const std::string& text) {
  if (state.file.empty()) {
    state.backlog += state.backlog.size() < kMostBacklogBytes ? text : "";
    return;
  }
  try {
    append_to_file(state.file, text, false);
  } catch (const Error& failure) {
    // A full disk must not hide the message that says so.
    print_to_terminal(fmt::format("warning: {}\n", escaped_text(failure.what())));
    state.file.clear();
  }
}

}  // namespace

void mute_log(bool muted) { log_is_muted = muted; }

void log_info(std::string_view line) {
  if (!log_is_muted) {
    log_from_any_rank(line);
  }
}

void log_from_any_rank(std::string_view line) {
  LogState& state = log_state();
  const std::scoped_lock lock(state.mutex);
  const std::string text = escaped_text(line) + '\n';
  print_to_terminal(erase_status(state) + text);
  record_in_log(state, text);
}

void log_warning(std::string_view line) { log_info("warning: " + std::string(line)); }

void log_to_file(std::string_view line) {
  LogState& state = log_state();
  const std::scoped_lock lock(state.mutex);
  record_in_log(state, escaped_text(line) + '\n');
}

void log_status(std::string_view line) {
  if (!log_is_terminal() || log_is_muted) {
    log_info(line);
    return;
  }
  LogState& state = log_state();
  const std::scoped_lock lock(state.mutex);
  const std::string text = escaped_text(line);
  print_to_terminal(erase_status(state) + text);
  state.status_rows =
      1 + static_cast<int>((text.empty() ? 0 : text.size() - 1) / terminal_columns());
}

void clear_status() {
  LogState& state = log_state();
  const std::scoped_lock lock(state.mutex);
  print_to_terminal(erase_status(state));
}

bool log_is_terminal() {
  return !log_state().is_redirected_to_pipe && ::isatty(STDERR_FILENO) == 1;
}

void redirect_log(std::function<void(const std::string&)> print, bool is_terminal) {
  LogState& state = log_state();
  const std::scoped_lock lock(state.mutex);
  state.is_redirected_to_pipe = print && !is_terminal;
  state.print = std::move(print);
}

void open_log_file(const Path& path) {
  LogState& state = log_state();
  const std::scoped_lock lock(state.mutex);
  state.file = path;
  record_in_log(state, std::exchange(state.backlog, {}));
}

}  // namespace fovea
