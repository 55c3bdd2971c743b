#pragma once

#include <optional>
#include <vector>

#include "fovea/workflow/model.h"

namespace fovea {

/// The entry of each of the cases, if it has one. They pair by checksum where both sides have them,
/// and else by stem, with as many folders as it takes where stems repeat. Only entries that carry
/// neither pair in order. `source` is for messages.
std::vector<std::optional<std::size_t>> pair_predictions(
    const Study& truth, const Indices& indices, const std::vector<PredictionFiles::Entry>& entries,
    const Path& source);

}  // namespace fovea
