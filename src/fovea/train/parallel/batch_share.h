// How a batch is divided among processes. It is cut into the same micro-batches as for one process,
// and each micro-batch among the ranks, so BatchNorm sees the same samples for any number of ranks.
#pragma once

#include <cstdint>
#include <vector>

#include "fovea/data/batch/loader.h"
#include "fovea/nn/ops/norm/shared_statistics.h"
#include "fovea/train/task.h"

namespace fovea {

/// Rows [first, end) of a batch: one rank's part of one micro-batch. It is never empty.
struct RowShare {
  std::int64_t first = 0;
  std::int64_t end = 0;
  nn::BatchPart part;
};

std::vector<RowShare> row_shares(std::int64_t rows, std::int64_t micro_batches, int rank,
                                 int ranks);

/// `plan` with only this rank's rows of each batch, and their Task::companion_rows().
BatchPlan own_rows(BatchPlan plan, const Task& task, std::int64_t micro_batches);

/// The samples of the batch that `loaded` is all or a part of.
std::int64_t whole_size(const Batch& loaded);

struct OwnMicroBatch {
  Batch batch;
  nn::BatchPart part;
};

/// This rank's part of each micro-batch, as views of `loaded`: a whole batch, or one of own_rows().
std::vector<OwnMicroBatch> own_micro_batches(const Batch& loaded, std::int64_t micro_batches);

}  // namespace fovea
