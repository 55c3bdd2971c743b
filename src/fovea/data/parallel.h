#pragma once

#include <cstdint>
#include <functional>

namespace fovea {

/// While one lives, tensor operations on this thread use no other thread, so their rounding does
/// not depend on which thread runs them.
class SingleThreaded {
 public:
  SingleThreaded();
  SingleThreaded(const SingleThreaded&) = delete;
  SingleThreaded& operator=(const SingleThreaded&) = delete;
  ~SingleThreaded();

 private:
  int previous_;
};

/// Calls `work` for 0..count-1 on the compute threads, for coarse jobs such as decoding files.
/// Rethrows the exception of the lowest index that failed.
void for_each_index(std::int64_t count, const std::function<void(std::int64_t)>& work);

}  // namespace fovea
