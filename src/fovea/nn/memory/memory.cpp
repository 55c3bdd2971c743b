#include "fovea/nn/memory/memory.h"

#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/alloc_cpu.h>
#include <pthread.h>

#include <chrono>
#include <new>
#include <thread>
#include <utility>

#include "fovea/base/allowance.h"
#include "fovea/base/poison.h"
#include "fovea/nn/memory/block_pool.h"
#include "fovea/nn/memory/watch.h"

namespace fovea::nn {
namespace {

/// malloc keeps what is smaller by itself, and maps what is larger afresh each time.
constexpr std::size_t kSmallestPooledBytes = std::size_t{64} << 10;
constexpr std::size_t kLargestPooledBytes = (std::size_t{1} << 30) - 1;
constexpr std::chrono::seconds kPoolPatience(30);

class PooledAllocator : public c10::Allocator {
 public:
  /// Never destroyed, as static tensors are freed after main() returns.
  static PooledAllocator& instance() {
    static auto* allocator = new PooledAllocator;
    return *allocator;
  }

  c10::DataPtr allocate(std::size_t bytes) override {
    MemoryWatch* watch = MemoryWatch::current();
    if (watch != nullptr) {
      watch->admit(bytes);
    }
    void* block = nullptr;
    if (bytes > kLargestPooledBytes) {
      // The system would grant it, and then kill the process when it is filled.
      if (std::cmp_greater(bytes, memory_left())) {
        throw std::bad_alloc();
      }
    } else if (bytes >= kSmallestPooledBytes) {
      block = (std::this_thread::get_id() == training_thread_ ? training_ : others_).take(bytes);
    }
    const bool is_plain = block == nullptr && watch == nullptr;
    block = block != nullptr ? block : c10::alloc_cpu(bytes);
    if (watch != nullptr) {
      watch->add(block, bytes);
    }
    return {block, block, is_plain ? c10::free_cpu : release, at::kCPU};
  }

  c10::DeleterFnPtr raw_deleter() const override { return release; }

  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

 private:
  // Python forks its loaders' processes while other threads may be allocating.
  PooledAllocator() {
    const auto unlock = [] {
      instance().others_.unlock();
      instance().training_.unlock();
    };
    ::pthread_atfork(
        [] {
          instance().training_.lock();
          instance().others_.lock();
        },
        unlock, unlock);
  }

  static void release(void* block) {
    if (MemoryWatch* watch = MemoryWatch::current()) {
      watch->forget(block);
    }
    if (!instance().training_.give_back(block) && !instance().others_.give_back(block)) {
      c10::free_cpu(block);
    }
  }

  std::thread::id training_thread_ = std::this_thread::get_id();
  // Two pools, so that the images that loader threads cache do not split up the gaps that every
  // step needs again.
  BlockPool training_{kPoolPatience};
  BlockPool others_{kPoolPatience};
};

}  // namespace

void keep_freed_memory() {
  // Reuse would hide a freed tensor, and the ends of a live one, from the sanitizer.
  if (!kHasAddressSanitizer) {
    c10::SetCPUAllocator(&PooledAllocator::instance(), /*priority=*/1);
  }
}

}  // namespace fovea::nn
