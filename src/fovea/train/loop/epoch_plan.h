#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "fovea/data/batch/loader.h"

namespace fovea {

/// One epoch's order, cut into batches. Each draw's key follows from `key` and its position in the
/// order, so it is the same for any number of workers or micro-batches, and after a resume.
class EpochPlan {
 public:
  EpochPlan(std::vector<std::int64_t> order, std::int64_t epoch, Key key, std::int64_t batch_size,
            bool drop_last);

  /// An order shorter than one batch still gives one.
  std::int64_t batches() const { return batches_; }
  /// Batches [first, end), for a Loader.
  BatchPlan part(std::int64_t first, std::int64_t end) const;

 private:
  std::shared_ptr<const std::vector<std::int64_t>> order_;
  std::int64_t epoch_;
  Key key_;
  std::int64_t batch_size_;
  std::int64_t batches_;
};

}  // namespace fovea
