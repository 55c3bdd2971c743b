#pragma once

#include <memory>

#include "fovea/tasks/superres/model/enlarging.h"
#include "fovea/tasks/superres/scores/scoring.h"
#include "fovea/workflow/task_kind.h"

namespace fovea::superres {

/// `predict`: an image for each input, in a folder. Throws InputError for inputs whose results
/// would have one name, or would replace an input.
std::unique_ptr<PredictionWriter> enlargement_writer(Pairs inputs, const Options& options,
                                                     const Destination& destination);

/// For scored pairs: the pictures of `--save`, and for `eval` each page's scores. Out of fold, also
/// `oof/` with the results at the first scale. Null if there is nothing to write.
std::unique_ptr<PredictionWriter> review_writer(PageScoring scoring, const Options& options,
                                                const Destination& destination);

/// Throws InputError unless `eval` can write what `--save` and `--save-to` ask for.
void require_free_review_folder(const Options& options, const OptionSet& given);

}  // namespace fovea::superres
