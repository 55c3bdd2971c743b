#pragma once

#include <string>
#include <vector>

#include "fovea/base/files/files.h"

namespace fovea {

/// What a run's log.txt tells. Whatever it does not tell is empty.
struct RunLog {
  /// The command line of each start.
  std::vector<std::string> commands;
  /// "2025-01-31 14:05", of the first start.
  std::string started;
  /// These describe the last start.
  std::string machine;
  std::string failure;
  bool was_stopped = false;
  std::string last_lines;
};

RunLog read_run_log(const Path& path);

}  // namespace fovea
