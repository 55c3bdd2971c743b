#include "fovea/tasks/detect/geometry/spatial_index.h"

#include <algorithm>
#include <numeric>
#include <span>

namespace fovea::detect {
namespace {

Bounds bounds_around(const Bounds& a, const Bounds& b) {
  return {std::min(a.left, b.left), std::min(a.top, b.top), std::max(a.right, b.right),
          std::max(a.bottom, b.bottom)};
}

Bounds top_left_of(const Bounds& box) { return {box.left, box.top, box.left, box.top}; }

}  // namespace

SpatialIndex::SpatialIndex(const std::vector<Bounds>& boxes) {
  entries_.reserve(boxes.size());
  for (const Bounds& box : boxes) {
    entries_.push_back({.box = box, .number = entries_.size()});
  }
  build(0, entries_.size());
}

void SpatialIndex::build(std::size_t begin, std::size_t end) {
  if (begin == end) {
    return;
  }
  const std::span<Entry> part = std::span(entries_).subspan(begin, end - begin);
  Bounds all = part.front().box;
  Bounds spread = top_left_of(all);
  for (const Entry& entry : part) {
    all = bounds_around(all, entry.box);
    spread = bounds_around(spread, top_left_of(entry.box));
  }
  const bool wide = spread.width() > spread.height();
  const std::size_t middle = std::midpoint(begin, end);
  std::ranges::nth_element(
      part, part.begin() + static_cast<std::ptrdiff_t>(middle - begin), {},
      [&](const Entry& entry) { return wide ? entry.box.left : entry.box.top; });
  entries_[middle].subtree = all;
  build(begin, middle);
  build(middle + 1, end);
}

std::size_t SpatialIndex::collect(std::size_t begin, std::size_t end, const Bounds& region,
                                  std::vector<std::size_t>& found) const {
  if (begin == end) {
    return 0;
  }
  const std::size_t middle = std::midpoint(begin, end);
  const Entry& root = entries_[middle];
  if (!root.subtree.meets(region)) {
    return 1;
  }
  if (root.box.meets(region)) {
    found.push_back(root.number);
  }
  return 2 + collect(begin, middle, region, found) + collect(middle + 1, end, region, found);
}

std::vector<std::size_t> SpatialIndex::meeting(const Bounds& region,
                                               std::size_t* comparisons) const {
  std::vector<std::size_t> found;
  const std::size_t compared = collect(0, entries_.size(), region, found);
  if (comparisons != nullptr) {
    *comparisons += compared;
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace fovea::detect
