// What each command does for this task. The results are what `--json` prints.
#pragma once

#include "fovea/tasks/superres/options.h"
#include "fovea/tasks/superres/scores/scoring.h"

namespace fovea::superres {

/// Fills in every option that was left open, so that config.toml records it.
Json run_training(Options& options, TrainingSession& session);
Json run_eval(Options& options, const EvalRequest& request);
Json run_predict(const Options& options, const PredictRequest& request);
Json run_score(const Options& options, const Path& predictions, const Path& truth);
Json write_example(const Path& folder, std::int64_t seed);

/// Scores the frames at each scale, as [frames, scales, 4], and hands them to `gallery`.
/// Several processes take turns, and only the first gets the scores.
at::Tensor score_frames(const Inference& inference, const ImageSet& images,
                        const std::vector<Frame>& frames, const Scoring& scoring, Gallery& gallery);

/// The folder's pairs, or those of them that `--numbers` names.
Listing list_scored_pairs(const Options& options, const Path& folder,
                          const std::vector<int>& scales);

/// Throws for the errors among `findings`, and logs the warnings.
void report_findings(const std::vector<std::vector<Finding>>& findings);

}  // namespace fovea::superres
