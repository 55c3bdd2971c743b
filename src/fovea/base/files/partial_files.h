// The hidden files in which output waits until it is whole.
#pragma once

#include "fovea/base/files/files.h"

namespace fovea {

/// A path beside `target` that no other writer has, on any machine. It is short enough for any
/// name.
Path new_partial_path(const Path& target);

/// Whether a process on this machine is still writing that partial file.
bool has_live_writer(const Path& partial);

/// Removes what killed processes on this machine had written of `target`.
void remove_abandoned_partial_files(const Path& target);

}  // namespace fovea
