#pragma once

#include "fovea/base/scoped_value.h"

namespace fovea {

/// While one lives, work on this thread shows no progress: the terminal is another program's.
class Quiet : ScopedValue<bool> {
 public:
  Quiet() : ScopedValue(on_, true) {}

  static bool is_on() { return on_; }

 private:
  static inline thread_local bool on_ = false;
};

}  // namespace fovea
