#pragma once

#include <cstdint>
#include <optional>

#include "fovea/base/files.h"
#include "fovea/base/json.h"
#include "fovea/io/state_dict.h"

namespace fovea {

inline constexpr int kCheckpointFormatVersion = 1;

/// All that a run needs to carry on. docs/formats.md describes the file.
struct Checkpoint {
  Json state;
  StateDict tensors;
  /// Where it was read from, for messages.
  Path path;
};

/// Writes the checkpoint of `step` into `folder`, and only then removes all but the one before it.
void write_checkpoint(const Path& folder, std::int64_t step, const Checkpoint& checkpoint);

/// The newest checkpoint that is whole. A damaged one is named, set aside and passed over.
/// Empty when the run has to begin at its first step.
std::optional<Checkpoint> read_newest_checkpoint(const Path& folder);

/// Whether read_newest_checkpoint() would give one.
bool has_whole_checkpoint(const Path& folder);

}  // namespace fovea
