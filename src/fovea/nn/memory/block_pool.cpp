#include "fovea/nn/memory/block_pool.h"

#include <sys/mman.h>

#include <algorithm>
#include <iterator>

namespace fovea::nn {
namespace {

constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;
constexpr std::size_t kSegmentBytes = std::size_t{512} << 20;
constexpr std::size_t kBlockAlignment = 64;

std::size_t units_to_hold(std::size_t bytes, std::size_t unit) { return (bytes + unit - 1) / unit; }

/// Null if the system refuses. Pages become resident only when they are first written.
std::byte* map_huge_pages(std::size_t bytes) {
  void* mapping = mmap(nullptr, bytes + kHugePageBytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) {
    return nullptr;
  }
  const std::size_t lead = -reinterpret_cast<std::uintptr_t>(mapping) % kHugePageBytes;
  std::byte* start = static_cast<std::byte*>(mapping) + lead;
  if (lead > 0) {
    munmap(mapping, lead);
  }
  munmap(start + bytes, kHugePageBytes - lead);
#ifdef MADV_HUGEPAGE
  madvise(start, bytes, MADV_HUGEPAGE);
#endif
  return start;
}

}  // namespace

BlockPool::~BlockPool() {
  for (const Segment& segment : segments_) {
    munmap(segment.start, segment.size);
  }
}

void* BlockPool::take(std::size_t bytes) {
  // The extra line keeps equal tensors from starting in the same cache set.
  const std::size_t size = (units_to_hold(bytes, kBlockAlignment) + 1) * kBlockAlignment;
  const std::scoped_lock lock(mutex_);
  Block gap = first_gap(size);
  if (gap.segment == nullptr) {
    gap = map_segment(size);
  }
  if (gap.segment == nullptr) {
    return nullptr;
  }

  Segment& segment = *gap.segment;
  segment.gaps.erase(gap.offset);
  if (gap.size > size) {
    segment.gaps[gap.offset + size] = gap.size - size;
  }
  std::fill(segment.pages.data() + gap.offset / kHugePageBytes,
            segment.pages.data() + units_to_hold(gap.offset + size, kHugePageBytes), Page::recent);
  void* block = segment.start + gap.offset;
  taken_[block] = {&segment, gap.offset, size};
  sweep_if_due();
  return block;
}

bool BlockPool::give_back(void* block) {
  const std::scoped_lock lock(mutex_);
  const auto found = taken_.extract(block);
  if (found.empty()) {
    return false;
  }
  const auto [segment, offset, size] = found.mapped();

  auto& gaps = segment->gaps;
  const auto gap = gaps.emplace(offset, size).first;
  const auto absorb_next = [&gaps](auto first) {
    const auto second = std::next(first);
    if (second == gaps.end() || first->first + first->second != second->first) {
      return;
    }
    first->second += second->second;
    gaps.erase(second);
  };
  absorb_next(gap);
  if (gap != gaps.begin()) {
    absorb_next(std::prev(gap));
  }
  return true;
}

void BlockPool::release_idle_pages() {
  const std::scoped_lock lock(mutex_);
  sweep();
}

std::size_t BlockPool::held_bytes() {
  const std::scoped_lock lock(mutex_);
  std::size_t pages = 0;
  for (const Segment& segment : segments_) {
    pages += segment.pages.size() - std::ranges::count(segment.pages, Page::absent);
  }
  return pages * kHugePageBytes;
}

// Not the smallest gap: that is often the untouched end of a segment, which costs new pages.
BlockPool::Block BlockPool::first_gap(std::size_t bytes) {
  for (Segment& segment : segments_) {
    for (const auto [offset, size] : segment.gaps) {
      if (size >= bytes) {
        return {&segment, offset, size};
      }
    }
  }
  return {};
}

BlockPool::Block BlockPool::map_segment(std::size_t bytes) {
  // Unused segments were too small, and would pile up under ever larger requests.
  segments_.remove_if([](const Segment& segment) {
    return segment.unused() && munmap(segment.start, segment.size) == 0;
  });
  const std::size_t least = units_to_hold(bytes, kHugePageBytes) * kHugePageBytes;
  for (const std::size_t size : {std::max(least, kSegmentBytes), least}) {
    if (std::byte* start = map_huge_pages(size)) {
      segments_.push_back({start, size, {{0, size}}, std::vector<Page>(size / kHugePageBytes)});
      return {&segments_.back(), 0, size};
    }
  }
  return {};
}

void BlockPool::sweep_if_due() {
  if (std::chrono::steady_clock::now() - last_sweep_ >= patience_) {
    sweep();
  }
}

void BlockPool::sweep() {
  last_sweep_ = std::chrono::steady_clock::now();
  for (Segment& segment : segments_) {
    for (const auto [offset, size] : segment.gaps) {
      const std::size_t end = (offset + size) / kHugePageBytes;
      for (std::size_t page = units_to_hold(offset, kHugePageBytes); page < end; ++page) {
        if (segment.pages[page] == Page::idle) {
          madvise(segment.start + page * kHugePageBytes, kHugePageBytes, MADV_DONTNEED);
        }
        segment.pages[page] = segment.pages[page] == Page::recent ? Page::idle : Page::absent;
      }
    }
  }
}

}  // namespace fovea::nn
