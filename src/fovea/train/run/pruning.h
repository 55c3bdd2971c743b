#pragma once

#include "fovea/base/files/files.h"

namespace fovea {

// The trainer's model files.
inline constexpr const char* kBestModelName = "best.safetensors";
/// Written only when a run finishes.
inline constexpr const char* kLastModelName = "last.safetensors";
inline constexpr const char* kEmaModelName = "ema.safetensors";
inline constexpr const char* kAverageModelName = "average.safetensors";
inline constexpr const char* kEpochModelsFolder = "epochs";

/// Leaves a finished run with what training on needs: its newest checkpoint. Equal model files
/// become hard links to one, where the file system has those. It is safe to kill at any moment.
void prune_run(const Path& run);

}  // namespace fovea
