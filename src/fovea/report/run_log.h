#pragma once

#include <cstdint>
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
  /// "epoch 7", "the EMA at epoch 7" or "the average of epochs 5, 7".
  std::string choice;
  /// 0 unless one epoch was chosen.
  std::int64_t chosen_epoch = 0;
  std::string last_lines;
};

RunLog read_run_log(const Path& path);

}  // namespace fovea
