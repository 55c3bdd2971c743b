#pragma once

#include "fovea/base/error.h"
#include "fovea/base/process.h"

namespace fovea {

/// Leaves work that can simply be done again, such as validation, when a signal has asked to stop.
inline void throw_if_stop_requested() {
  if (const int signal = StopSignals::requested()) {
    throw Stopped(signal, fmt::format("stopped by signal {}", signal));
  }
}

}  // namespace fovea
