#include "fovea/base/process.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <csignal>
#include <fstream>
#include <mutex>
#include <string_view>

#include "fovea/base/text.h"

namespace fovea {
namespace {

constexpr std::array kStopSignals = {SIGINT, SIGTERM, SIGUSR1};

std::atomic<int> requested_signal = 0;
std::mutex handlers_mutex;
int handler_users = 0;
std::array<struct sigaction, kStopSignals.size()> previous_handlers;

void note_stop_signal(int signal) {
  if (requested_signal.exchange(signal) != 0) {
    ::_exit(128 + signal);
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

// Cores' worth of time that the control group allows; 0 without a limit.
double cpu_quota() {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period)) {
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota;
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? quota / period : 0;
}

}  // namespace

StopSignals::StopSignals() {
  const std::scoped_lock lock(handlers_mutex);
  if (handler_users++ > 0) {
    return;
  }
  requested_signal = 0;
  struct sigaction action{};
  action.sa_handler = note_stop_signal;
  action.sa_flags = SA_RESTART;
  for (std::size_t index = 0; index < kStopSignals.size(); ++index) {
    ::sigaction(kStopSignals[index], &action, &previous_handlers[index]);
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

int available_cores() {
  cpu_set_t allowed;
  const int cores = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : static_cast<int>(::sysconf(_SC_NPROCESSORS_ONLN));
  const double quota = cpu_quota();
  return std::max(1, quota > 0 ? std::min(cores, static_cast<int>(std::ceil(quota))) : cores);
}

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
  const std::string kilobytes = split(proc_field("/proc/self/status", "VmHWM"), ' ').front();
  return parse_real(kilobytes).value_or(0) / 1024;
}

std::string processor_name() {
  const std::string name = proc_field("/proc/cpuinfo", "model name");
  return name.empty() ? "unknown processor" : name;
}

bool processor_has(const std::string& feature) {
  return (" " + proc_field("/proc/cpuinfo", "flags") + " ").find(" " + feature + " ") !=
         std::string::npos;
}

const char* fovea_version() { return FOVEA_VERSION; }

}  // namespace fovea
