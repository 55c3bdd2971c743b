#include "fovea/base/process.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cmath>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <fstream>
#include <mutex>
#include <string_view>

#include "fovea/base/text/text.h"

namespace fovea {
namespace {

constexpr std::array kStopSignals = {SIGINT, SIGTERM, SIGUSR1, SIGHUP};

std::atomic<int> requested_signal = 0;
std::atomic<std::int64_t> requested_at_ms = 0;
std::mutex handlers_mutex;
int handler_users = 0;
std::array<struct sigaction, kStopSignals.size()> previous_handlers;

// `timeout` signals the process and then its group, and systemd follows SIGTERM with SIGHUP. A lost
// terminal may be reported again at any time. None of those is somebody's wish not to wait.
void note_stop_signal(int signal) {
  timespec now{};
  ::clock_gettime(CLOCK_MONOTONIC, &now);
  const std::int64_t now_ms = (now.tv_sec * 1000) + (now.tv_nsec / 1'000'000);
  std::int64_t first_ms = 0;
  if (requested_at_ms.compare_exchange_strong(first_ms, now_ms)) {
    requested_signal = signal;
  } else if (signal != SIGHUP && now_ms - first_ms > 1000) {
    const auto earlier = previous_handlers.front().sa_handler;
    const bool is_plain = (previous_handlers.front().sa_flags & SA_SIGINFO) == 0;
    if (signal != SIGINT || !is_plain || earlier == SIG_DFL || earlier == SIG_IGN) {
      ::_exit(128 + signal);
    }
    earlier(signal);
  }
}

// What follows the colon on the first line of a /proc file that starts with `name`.
std::string proc_field(const char* path, std::string_view name) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(name)) {
      return trim(line.substr(line.find(':') + 1));
    }
  }
  return "";
}

double status_mb(std::string_view name) {
  return parse_real(split(proc_field("/proc/self/status", name), ' ').front()).value_or(0) / 1024;
}

}  // namespace

StopSignals::StopSignals() {
  const std::scoped_lock lock(handlers_mutex);
  if (handler_users++ > 0) {
    return;
  }
  requested_signal = 0;
  requested_at_ms = 0;
  struct sigaction action{};
  action.sa_handler = note_stop_signal;
  action.sa_flags = SA_RESTART;
  for (std::size_t index = 0; index < kStopSignals.size(); ++index) {
    const int signal = kStopSignals[index];
    ::sigaction(signal, nullptr, &previous_handlers[index]);
    if (signal != SIGHUP || previous_handlers[index].sa_handler != SIG_IGN) {
      ::sigaction(signal, &action, nullptr);
    }
  }
}

StopSignals::~StopSignals() {
  const std::scoped_lock lock(handlers_mutex);
  if (--handler_users > 0) {
    return;
  }
  for (std::size_t index = 0; index < kStopSignals.size(); ++index) {
    ::sigaction(kStopSignals[index], &previous_handlers[index], nullptr);
  }
  requested_signal = 0;
}

int StopSignals::requested() { return requested_signal; }

std::string allowed_cores_text() { return proc_field("/proc/self/status", "Cpus_allowed_list"); }

std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

double bytes_written() {
  return parse_real(proc_field("/proc/self/io", "wchar")).value_or(std::nan(""));
}

double peak_memory_mb() {
  // getrusage would count the parent's peak too, which a process inherits across exec.
  return status_mb("VmHWM");
}

double own_memory_mb() { return status_mb("RssAnon"); }

std::string processor_name() {
  const std::string name = proc_field("/proc/cpuinfo", "model name");
  return name.empty() ? "unknown processor" : name;
}

const char* fovea_version() { return FOVEA_VERSION; }

}  // namespace fovea
