#include "fovea/train/parallel/batch_share.h"

#include <algorithm>
#include <set>
#include <utility>

#include "fovea/base/error.h"
#include "fovea/base/process_group.h"

namespace fovea {

std::vector<RowShare> row_shares(std::int64_t rows, std::int64_t micro_batches, int rank,
                                 int ranks) {
  micro_batches = std::min(micro_batches, rows);
  std::vector<RowShare> shares;
  for (std::int64_t micro_batch = 0; micro_batch < micro_batches; ++micro_batch) {
    const std::int64_t start = rows * micro_batch / micro_batches;
    const std::int64_t size = (rows * (micro_batch + 1) / micro_batches) - start;
    // Rounded up, so that rank 0 always has a sample.
    const std::int64_t first = start + (((size * rank) + ranks - 1) / ranks);
    const std::int64_t end = start + (((size * (rank + 1)) + ranks - 1) / ranks);
    shares.push_back(first < end ? RowShare{first, end, {size, false}}
                                 : RowShare{start, start + 1, {size, true}});
  }
  return shares;
}

BatchPlan own_rows(BatchPlan plan, const Task& task, std::int64_t micro_batches) {
  if (process_count() == 1) {
    return plan;
  }
  plan.draws = [whole = std::move(plan.draws), &task, micro_batches, rank = process_rank(),
                ranks = process_count()](std::int64_t batch) {
    std::vector<Draw> draws = whole(batch);
    std::vector<std::int64_t> own;
    for (const RowShare& share : row_shares(std::ssize(draws), micro_batches, rank, ranks)) {
      for (std::int64_t row = share.first; row < share.end; ++row) {
        own.push_back(row);
      }
    }
    const std::vector<std::int64_t> companions = task.companion_rows(draws, own);
    std::set<std::int64_t> rows(own.begin(), own.end());
    rows.insert(companions.begin(), companions.end());
    // A single draw may be a ready-made batch, which is divided once it is loaded.
    if (draws.size() == 1) {
      return draws;
    }
    std::vector<Draw> kept;
    for (const std::int64_t row : rows) {
      kept.push_back(draws.at(row));
      kept.back().row = row;
      kept.back().rows = std::ssize(draws);
    }
    return kept;
  };
  return plan;
}

std::int64_t whole_size(const Batch& loaded) {
  return loaded.draws.front().rows > 0 ? loaded.draws.front().rows : loaded.size();
}

std::vector<OwnMicroBatch> own_micro_batches(const Batch& loaded, std::int64_t micro_batches) {
  const std::vector<Draw>& draws = loaded.draws;
  const bool is_part = draws.front().rows > 0;
  if (is_part && std::ranges::adjacent_find(draws, {}, &Draw::row) != draws.end()) {
    throw InputError("with several processes, ready-made batches need a batch size of 1");
  }
  std::vector<OwnMicroBatch> own;
  for (const auto& [first, end, part] :
       row_shares(whole_size(loaded), micro_batches, process_rank(), process_count())) {
    const std::int64_t place =
        is_part ? std::ranges::find(draws, first, &Draw::row) - draws.begin() : first;
    if (place + end - first > loaded.size()) {
      throw Error("with several processes, Task::prepare_batch must keep the batch's draws");
    }
    own.push_back({loaded.slice(place, place + end - first), part});
  }
  return own;
}

}  // namespace fovea
