#pragma once

#include <string>

namespace fovea {

/// While one lives, SIGINT, SIGTERM and SIGUSR1 only set requested(), so that the work can save
/// first. A second signal exits at once.
class StopSignals {
 public:
  StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  /// The signal's number, or 0.
  static int requested();
};

/// Cores that this process may use, within its affinity mask and its container's quota.
int available_cores();
/// The affinity mask, such as "0-3,8".
std::string allowed_cores_text();
std::string host_name();
/// What this process has passed to write() and its kin, for files and sockets alike.
double bytes_written();
/// Peak resident memory, in units of 2^20 bytes.
double peak_memory_mb();
std::string processor_name();
/// `feature` as the kernel lists it, such as "amx_bf16".
bool processor_has(const std::string& feature);
const char* fovea_version();

}  // namespace fovea
