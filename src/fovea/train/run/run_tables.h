#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/base/files/files.h"
#include "fovea/base/timer.h"
#include "fovea/train/events.h"

namespace fovea {

/// The content of history.csv.
std::string history_text(const std::vector<EpochRecord>& history);

/// steps.csv, which grows as the run goes.
class StepTable {
 public:
  /// Drops the rows after `last_step`, which a resumed run will write again.
  StepTable(Path path, std::int64_t last_step);

  void add(const StepEvent& event);
  void flush();

 private:
  Path path_;
  std::vector<std::string> loss_columns_;
  std::string pending_;
  Timer since_flush_;
};

}  // namespace fovea
