#include "fovea/train/loop/epoch_plan.h"

#include <algorithm>
#include <utility>

#include "fovea/base/error.h"

namespace fovea {

EpochPlan::EpochPlan(std::vector<std::int64_t> order, std::int64_t epoch, Key key,
                     std::int64_t batch_size, bool drop_last)
    : order_(std::make_shared<const std::vector<std::int64_t>>(std::move(order))),
      epoch_(epoch),
      key_(key),
      batch_size_(batch_size),
      batches_(std::max<std::int64_t>(
          1, (std::ssize(*order_) + (drop_last ? 0 : batch_size - 1)) / batch_size)) {
  if (order_->empty()) {
    throw InputError("epoch {} has no samples to train on", epoch + 1);
  }
}

BatchPlan EpochPlan::part(std::int64_t first, std::int64_t end) const {
  return {.batches = end - first, .draws = [plan = *this, first](std::int64_t index) {
            const std::int64_t batch = first + index;
            const Key batch_key = plan.key_.with("batch").with(batch);
            const Key sample_keys = plan.key_.with("sample");
            const std::int64_t last =
                std::min<std::int64_t>(std::ssize(*plan.order_), (batch + 1) * plan.batch_size_);
            std::vector<Draw> draws;
            for (std::int64_t position = batch * plan.batch_size_; position < last; ++position) {
              draws.push_back({.index = (*plan.order_)[position],
                               .training = true,
                               .epoch = plan.epoch_,
                               .key = sample_keys.with(position),
                               .batch_key = batch_key});
            }
            return draws;
          }};
}

}  // namespace fovea
