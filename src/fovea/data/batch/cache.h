#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <unordered_map>

#include "fovea/base/recent_items.h"
#include "fovea/data/sample.h"

namespace fovea {

/// Keeps decoded samples until the budget is spent; the rest are decoded on every use. Nothing is
/// evicted, because under a shuffled order eviction cannot raise the hit rate. Thread-safe.
class SampleCache {
 public:
  explicit SampleCache(std::int64_t budget_mb) : budget_bytes_(budget_mb << 20) {}

  /// The result is shared with later calls, so never change it in place.
  Fields get(std::int64_t id, const std::function<Fields()>& decode);
  /// Keeps `sample` if it fits, for a pass that has decoded it anyway.
  void offer(std::int64_t id, const Fields& sample);
  /// The last few of these stay whatever the budget, for a stack whose frames are read in turn.
  Fields recent(std::int64_t id, std::function<Fields()> decode) const {
    return recent_.get(id, std::move(decode));
  }
  std::int64_t used_bytes() const;

 private:
  mutable std::mutex mutex_;
  std::unordered_map<std::int64_t, Fields> samples_;
  RecentItems<std::int64_t, Fields> recent_{3};
  std::int64_t budget_bytes_;
  std::int64_t used_bytes_ = 0;
};

}  // namespace fovea
