#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

namespace fovea {

/// Which of the items 0..count-1 are connected.
class DisjointSets {
 public:
  explicit DisjointSets(std::int64_t count) : parents_(count) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  /// The lowest item of the set.
  std::int64_t root(std::int64_t item) {
    while (parents_[item] != item) {
      parents_[item] = parents_[parents_[item]];
      item = parents_[item];
    }
    return item;
  }

  void join(std::int64_t first, std::int64_t second) {
    const std::int64_t one = root(first);
    const std::int64_t other = root(second);
    parents_[std::max(one, other)] = std::min(one, other);
  }

 private:
  std::vector<std::int64_t> parents_;
};

}  // namespace fovea
