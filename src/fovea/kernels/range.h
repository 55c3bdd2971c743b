#pragma once

#include <algorithm>
#include <cstdint>

namespace fovea::kernels {

constexpr int64_t parts_of(int64_t total, int64_t size) { return (total + size - 1) / size; }

struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  bool holds(int64_t index) const { return index >= begin && index < end; }
  /// Its size is 0 or less where the two do not meet.
  Range within(Range other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
  /// Consecutive pieces of `length`, of which the last may be shorter.
  Range piece(int64_t index, int64_t length) const {
    return {begin + index * length, std::min(end, begin + (index + 1) * length)};
  }
  /// One of `count` pieces of nearly equal length.
  Range share(int64_t index, int64_t count) const {
    return {begin + size() * index / count, begin + size() * (index + 1) / count};
  }
};

}  // namespace fovea::kernels
