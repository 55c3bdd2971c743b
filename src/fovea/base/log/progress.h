#pragma once

#include <cstdint>
#include <mutex>
#include <string>

#include "fovea/base/timer.h"

namespace fovea {

/// A progress bar on a terminal, and a line every ten seconds in a pipe. Quick work shows nothing.
class Progress {
 public:
  /// `total` is 0 when it is not known.
  Progress(std::string label, std::int64_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Safe from any thread.
  void advance(std::int64_t count = 1);

 private:
  std::mutex mutex_;
  std::string label_;
  std::int64_t total_;
  std::int64_t done_ = 0;
  Timer timer_;
  double last_drawn_ = 0;
};

}  // namespace fovea
