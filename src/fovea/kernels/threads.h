#pragma once

#include <cstdint>

#include "fovea/kernels/range.h"

namespace fovea::kernels {

/// Threads that run_tasks() uses when called from here: LibTorch's number, or 1 inside a task.
int thread_count();

namespace detail {
void run_tasks(int64_t count, const void* task, void (*call)(const void*, int64_t, int));
}

/// Calls task(index, thread) for each index below `count`, with thread < thread_count(). Indices go
/// to whichever thread is free, so results must not depend on `thread`. Tasks must not throw.
template <typename Task>
void run_tasks(int64_t count, const Task& task) {
  detail::run_tasks(count, &task, [](const void* erased, int64_t index, int thread) {
    (*static_cast<const Task*>(erased))(index, thread);
  });
}

/// The same, where a thread takes `length` neighbouring indices at a time.
template <typename Task>
void run_tasks_in_runs(int64_t count, int64_t length, const Task& task) {
  run_tasks(parts_of(count, length), [&](int64_t run, int thread) {
    const Range own = Range{0, count}.piece(run, length);
    for (int64_t index = own.begin; index < own.end; ++index) {
      task(index, thread);
    }
  });
}

}  // namespace fovea::kernels
