#pragma once

#include <cstddef>
#include <exception>
#include <unordered_map>

namespace fovea::nn {

/// While one lives, it counts the bytes of the CPU tensors that this thread makes and still holds.
/// One that would take them past the limit throws std::bad_alloc instead of being made.
/// It sees nothing before keep_freed_memory().
class MemoryWatch {
 public:
  explicit MemoryWatch(double limit_bytes);
  MemoryWatch(const MemoryWatch&) = delete;
  MemoryWatch& operator=(const MemoryWatch&) = delete;
  ~MemoryWatch();

  double peak_bytes() const { return peak_; }

  // For the allocator.

  /// This thread's, or null.
  static MemoryWatch* current();
  void admit(std::size_t bytes) const;
  void add(void* block, std::size_t bytes);
  void forget(void* block);

 private:
  double limit_;
  double held_ = 0;
  double peak_ = 0;
  std::unordered_map<void*, double> sizes_;
  MemoryWatch* outer_;
};

/// Whether this is one of the ways in which C++ and LibTorch say that memory has run out.
bool is_out_of_memory(const std::exception& failure);

}  // namespace fovea::nn
