#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "fovea/base/files/files.h"
#include "fovea/base/json/json.h"
#include "fovea/weights/state_dict.h"

namespace fovea {

inline constexpr int kCheckpointFormatVersion = 2;

/// All that a run needs to carry on. docs/formats.md describes the file.
struct Checkpoint {
  Json state;
  StateDict tensors;
  /// Where it was read from, for messages.
  Path path;
};

/// Writes the checkpoint of `step` into `folder`, and only then removes all but the one before it.
void write_checkpoint(const Path& folder, std::int64_t step, const Checkpoint& checkpoint);

void keep_newest_checkpoints(const Path& folder, std::size_t count);

/// The newest checkpoint whose checksum is right, and the newer ones.
struct CheckpointSearch {
  std::optional<Path> whole;
  std::vector<Path> damaged;
};
/// Changes nothing. Throws InputError if none is whole, and starting again would lose work.
CheckpointSearch search_checkpoints(const Path& folder);

/// Reads the whole one, and names and sets aside those that are damaged. Empty when the run has to
/// begin at its first step.
std::optional<Checkpoint> read_checkpoint(const CheckpointSearch& search);

}  // namespace fovea
