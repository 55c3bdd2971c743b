#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <mutex>
#include <unordered_map>
#include <vector>

namespace fovea::nn {

/// Hands out large blocks from mappings that it keeps, on huge pages where the system allows.
/// A block goes into the first gap that holds it and freed neighbours merge, so memory that
/// served one size serves any other. Safe to share between threads.
class BlockPool {
 public:
  /// Pages that stay free for one to two times `patience` go back to the system, at the next use
  /// of the pool. So a one-off peak does not last, and no page is faulted in more often than that.
  explicit BlockPool(std::chrono::steady_clock::duration patience) : patience_(patience) {}
  BlockPool(const BlockPool&) = delete;
  BlockPool& operator=(const BlockPool&) = delete;
  ~BlockPool();

  /// Aligned to 64 bytes. Null if the system refuses.
  void* take(std::size_t bytes);
  /// False if `block` is not from this pool.
  bool give_back(void* block);

  /// Returns the pages that have been free since the call before this one.
  void release_idle_pages();
  /// Held across a fork, so that the child finds the pool whole.
  void lock() { mutex_.lock(); }
  void unlock() { mutex_.unlock(); }

  /// An upper bound on the resident memory of the pool.
  std::size_t held_bytes();

 private:
  enum class Page : std::uint8_t { absent, idle, recent };

  struct Segment {
    std::byte* start = nullptr;
    std::size_t size = 0;
    /// Size by offset.
    std::map<std::size_t, std::size_t> gaps;
    std::vector<Page> pages;

    bool unused() const { return !gaps.empty() && gaps.begin()->second == size; }
  };

  struct Block {
    Segment* segment = nullptr;
    std::size_t offset = 0;
    std::size_t size = 0;
  };

  Block first_gap(std::size_t bytes);
  Block map_segment(std::size_t bytes);
  void sweep_if_due();
  void sweep();

  std::mutex mutex_;
  std::list<Segment> segments_;
  std::unordered_map<void*, Block> taken_;
  std::chrono::steady_clock::duration patience_;
  std::chrono::steady_clock::time_point last_sweep_ = std::chrono::steady_clock::now();
};

}  // namespace fovea::nn
