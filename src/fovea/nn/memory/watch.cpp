#include "fovea/nn/memory/watch.h"

#include <c10/util/Exception.h>

#include <algorithm>
#include <array>
#include <new>
#include <string_view>
#include <utility>

namespace fovea::nn {
namespace {

thread_local MemoryWatch* watch_of_this_thread = nullptr;

}  // namespace

MemoryWatch::MemoryWatch(double limit_bytes)
    : limit_(limit_bytes), outer_(std::exchange(watch_of_this_thread, this)) {}

MemoryWatch::~MemoryWatch() { watch_of_this_thread = outer_; }

MemoryWatch* MemoryWatch::current() { return watch_of_this_thread; }

void MemoryWatch::admit(std::size_t bytes) const {
  if (held_ + static_cast<double>(bytes) > limit_) {
    throw std::bad_alloc();
  }
}

void MemoryWatch::add(void* block, std::size_t bytes) {
  // Another thread may have freed what lay there.
  forget(block);
  held_ += sizes_[block] = static_cast<double>(bytes);
  peak_ = std::max(peak_, held_);
}

void MemoryWatch::forget(void* block) {
  if (const auto found = sizes_.extract(block)) {
    held_ -= found.mapped();
  }
}

bool is_out_of_memory(const std::exception& failure) {
  if (dynamic_cast<const std::bad_alloc*>(&failure) != nullptr ||
      dynamic_cast<const c10::OutOfMemoryError*>(&failure) != nullptr) {
    return true;
  }
  // For the CPU, and for CUDA's own libraries, LibTorch has no type of exception.
  constexpr std::array<std::string_view, 4> signs = {"DefaultCPUAllocator: ", "std::bad_alloc",
                                                     "CUDA error: out of memory",
                                                     "_STATUS_ALLOC_FAILED"};
  const auto* error = dynamic_cast<const c10::Error*>(&failure);
  const std::string_view text = error != nullptr ? error->what_without_backtrace() : failure.what();
  return std::ranges::any_of(
      signs, [&](std::string_view sign) { return text.find(sign) != std::string_view::npos; });
}

}  // namespace fovea::nn
