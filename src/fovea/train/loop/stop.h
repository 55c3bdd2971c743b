#pragma once

#include <string>

namespace fovea {

/// Leaves work that can simply be done again, such as validation, when a signal has asked any rank
/// to stop. All ranks call it at the same point, and all throw Stopped or none.
void throw_if_stop_requested();

/// What the ranks agree on after a step.
struct Pause {
  /// Some rank has been signalled.
  bool stops = false;
  /// As rank 0 wishes, whose clock it is.
  bool saves = false;
};
Pause agree_on_pause(bool wants_to_save);

/// "stopped by signal 15", and in a group, to which rank.
std::string stop_text(int signal, int rank);

}  // namespace fovea
