#include "fovea/data/batch/parallel.h"

#include <ATen/Parallel.h>
#include <dlfcn.h>
#include <omp.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace fovea {
namespace {

// Unlike at::set_num_threads, this leaves other threads alone.
void set_threads_of_this_thread(int count) {
  omp_set_num_threads(count);
  // MKL keeps a count of its own, but not every LibTorch has MKL. A weak symbol would not do: GNU
  // ld refuses one that only a library's library defines.
  static const auto set_mkl_threads =
      reinterpret_cast<int (*)(int)>(::dlsym(RTLD_DEFAULT, "MKL_Set_Num_Threads_Local"));
  if (set_mkl_threads != nullptr) {
    set_mkl_threads(count);
  }
}

}  // namespace

// at::get_num_threads also runs LibTorch's set-up of a new thread, which would undo ours later.
ThreadCount::ThreadCount(int count) : previous_(at::get_num_threads()) {
  set_threads_of_this_thread(count);
}

ThreadCount::~ThreadCount() { set_threads_of_this_thread(previous_); }

void for_each_index(std::int64_t count, const std::function<void(std::int64_t)>& work) {
  std::atomic<std::int64_t> next = 0;
  std::mutex mutex;
  std::int64_t failed_index = count;
  std::exception_ptr failure;

  const auto drain = [&] {
    const SingleThreaded single_threaded;
    for (std::int64_t index = next++; index < count; index = next++) {
      try {
        work(index);
      } catch (...) {
        const std::scoped_lock lock(mutex);
        next = count;
        if (index < failed_index) {
          failed_index = index;
          failure = std::current_exception();
        }
      }
    }
  };
  {
    std::vector<std::jthread> others;
    for (std::int64_t thread = 1; thread < std::min<std::int64_t>(at::get_num_threads(), count);
         ++thread) {
      others.emplace_back(drain);
    }
    drain();
  }
  if (failure) {
    std::rethrow_exception(failure);
  }
}

}  // namespace fovea
