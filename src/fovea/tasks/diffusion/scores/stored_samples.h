#pragma once

#include <deque>
#include <memory>

#include "fovea/tasks/diffusion/data/reading.h"
#include "fovea/tasks/diffusion/sampling/samples_file.h"
#include "fovea/workflow/model.h"

namespace fovea::diffusion {

/// What `score` is given: a samples file, or a folder of them, such as one job's shards.
class StoredSamples {
 public:
  StoredSamples(const Path& predictions, const std::string& sample_axis);

  /// How to read the truth: as the job that drew the samples would, unless `given` says otherwise.
  Reading reading_for(Reading given) const;
  const std::optional<Grid>& grid() const { return files_.front().header().grid; }
  /// Gives "samples", and "label" where the files have them. It refers to this and to `truth`.
  std::unique_ptr<PredictionFiles> beside(const Study& truth) const;

 private:
  std::deque<SamplesFile> files_;
};

}  // namespace fovea::diffusion
