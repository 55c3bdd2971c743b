#pragma once

#include <cstddef>
#include <vector>

#include "fovea/tasks/detect/geometry/geometry.h"

namespace fovea::detect {

/// A tree of nested bounds over a fixed set of boxes. Unlike a grid, it needs no cell size, so
/// cars and airports can share one.
class SpatialIndex {
 public:
  explicit SpatialIndex(const std::vector<Bounds>& boxes);

  /// The numbers of the boxes that meet `region`, in rising order. Adds the count of bounds that
  /// it compared to `comparisons`, if given.
  std::vector<std::size_t> meeting(const Bounds& region, std::size_t* comparisons = nullptr) const;

 private:
  /// The entries [begin, end) form a subtree, whose root is the entry in their middle.
  struct Entry {
    Bounds box;
    Bounds subtree;
    std::size_t number = 0;
  };

  void build(std::size_t begin, std::size_t end);
  std::size_t collect(std::size_t begin, std::size_t end, const Bounds& region,
                      std::vector<std::size_t>& found) const;

  std::vector<Entry> entries_;
};

/// An index over the corners of objects or detections.
template <typename Item>
SpatialIndex index_of(const std::vector<Item>& items) {
  std::vector<Bounds> boxes;
  boxes.reserve(items.size());
  for (const Item& item : items) {
    boxes.push_back(bounds_of(item.corners));
  }
  return SpatialIndex(boxes);
}

}  // namespace fovea::detect
