#pragma once

#include <utility>

namespace fovea {

/// While one lives, work on this thread shows no progress: the terminal is another program's.
class Quiet {
 public:
  Quiet() : was_on_(std::exchange(on_, true)) {}
  Quiet(const Quiet&) = delete;
  Quiet& operator=(const Quiet&) = delete;
  ~Quiet() { on_ = was_on_; }

  static bool is_on() { return on_; }

 private:
  static inline thread_local bool on_ = false;
  bool was_on_;
};

}  // namespace fovea
