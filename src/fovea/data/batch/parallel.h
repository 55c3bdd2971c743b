#pragma once

#include <cstdint>
#include <functional>

namespace fovea {

/// While one lives, tensor operations on this thread use `count` threads. Others are left alone.
class ThreadCount {
 public:
  explicit ThreadCount(int count);
  ThreadCount(const ThreadCount&) = delete;
  ThreadCount& operator=(const ThreadCount&) = delete;
  ~ThreadCount();

 private:
  int previous_;
};

/// With no other thread, the rounding of an operation does not depend on which thread runs it.
struct SingleThreaded : ThreadCount {
  SingleThreaded() : ThreadCount(1) {}
};

/// Calls `work` for 0..count-1 on the compute threads, for coarse jobs such as decoding files.
/// Rethrows the exception of the lowest index that failed.
void for_each_index(std::int64_t count, const std::function<void(std::int64_t)>& work);

}  // namespace fovea
