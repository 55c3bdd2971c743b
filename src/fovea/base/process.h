#pragma once

#include <string>

namespace fovea {

/// While one lives, SIGINT, SIGTERM, SIGUSR1 and SIGHUP only set requested(), so that the work can
/// save first. Another signal, over a second later, exits at once, unless it is SIGINT and the
/// process has a handler of its own, as Python has. Under `nohup` SIGHUP stays ignored.
class StopSignals {
 public:
  StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  /// The signal's number, or 0.
  static int requested();
};

/// The affinity mask, such as "0-3,8".
std::string allowed_cores_text();
std::string host_name();
/// What this process has passed to write() and its kin, for files and sockets alike.
double bytes_written();
/// Peak resident memory, in units of 2^20 bytes.
double peak_memory_mb();
/// Resident memory that no file backs, in the same units.
double own_memory_mb();
std::string processor_name();
const char* fovea_version();

}  // namespace fovea
