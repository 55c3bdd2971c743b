#include "fovea/kernels/threads.h"

#include <omp.h>

#include <atomic>

namespace fovea::kernels {

int thread_count() { return omp_in_parallel() != 0 ? 1 : omp_get_max_threads(); }

void detail::run_tasks(int64_t count, const void* task, void (*call)(const void*, int64_t, int)) {
  if (count <= 1 || thread_count() == 1) {
    for (int64_t index = 0; index < count; ++index) {
      call(task, index, 0);
    }
    return;
  }
  std::atomic<int64_t> next = 0;
#pragma omp parallel
  {
    const int thread = omp_get_thread_num();
    for (int64_t index = next++; index < count; index = next++) {
      call(task, index, thread);
    }
    // Streamed stores are not ordered by the barrier alone.
    std::atomic_thread_fence(std::memory_order_seq_cst);
  }
}

}  // namespace fovea::kernels
