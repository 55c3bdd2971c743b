#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "fovea/kernels/threads.h"

namespace fovea::kernels {

/// Hands out task numbers. Unlike with run_tasks() alone, a thread can claim its next task before
/// it ends the current one, and so knows which memory to look ahead to.
class TaskQueue {
 public:
  explicit TaskQueue(int64_t count) : count_(count) {}

  /// Numbers from the count on mean that no task is left.
  int64_t claim() { return next_++; }

  /// Calls work(task, thread) on all threads. It returns the next task, from claim().
  template <typename Work>
  void run(const Work& work) {
    run_tasks(std::min<int64_t>(count_, thread_count()), [&](int64_t, int thread) {
      for (int64_t task = claim(); task < count_;) {
        task = work(task, thread);
      }
    });
  }

 private:
  int64_t count_;
  std::atomic<int64_t> next_ = 0;
};

}  // namespace fovea::kernels
