#pragma once

#include <chrono>
#include <optional>

namespace fovea {

/// A stopwatch that runs from its construction, and sums the spans between pauses.
class Timer {
 public:
  void pause() {
    total_ = seconds();
    started_.reset();
  }
  void resume() {
    if (!started_) {
      started_ = Clock::now();
    }
  }
  /// Starts again from zero, and returns the seconds so far.
  double restart() {
    const double elapsed = seconds();
    *this = Timer();
    return elapsed;
  }
  double seconds() const {
    return total_ +
           (started_ ? std::chrono::duration<double>(Clock::now() - *started_).count() : 0);
  }

 private:
  using Clock = std::chrono::steady_clock;
  std::optional<Clock::time_point> started_ = Clock::now();
  double total_ = 0;
};

}  // namespace fovea
