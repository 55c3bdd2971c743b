#pragma once

#include <cstdint>
#include <vector>

#include "fovea/data/study/split/split.h"
#include "fovea/tasks/diffusion/data/event_set.h"
#include "fovea/workflow/requests.h"

namespace fovea::diffusion {

/// All the events of a run, audited, and where each goes.
struct TrainingData {
  EventSet set;
  /// One for each event.
  std::vector<Subset> subsets;

  std::vector<std::int64_t> indices_in(Subset subset) const;
  SplitTable split_table() const;
};

/// The files of DATA and `--val`, with the subset of each where the user's folders decide it.
struct TrainingFiles {
  std::vector<EventFile> files;
  /// One for each file. Validation and test data that are not given are split off `train`.
  std::vector<Subset> subsets;
  bool has_validation = false;
  bool has_test = false;
};

TrainingFiles list_training_files(const DataOptions& data);

/// Reads, audits and splits. An automatic split is stratified by label, and keeps the events of
/// one condition on one side. Faults are findings of the set; nothing is thrown for them.
TrainingData read_training_data(const TrainingFiles& files, const DataOptions& data,
                                const Reading& reading, const SurveyRules& rules,
                                std::int64_t seed);

}  // namespace fovea::diffusion
