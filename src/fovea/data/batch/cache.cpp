#include "fovea/data/batch/cache.h"

namespace fovea {
namespace {

// A tensor's own bookkeeping, which is most of the cost of tiny samples.
constexpr std::int64_t kTensorOverheadBytes = 400;

std::int64_t bytes_held_by(const Fields& sample) {
  std::int64_t bytes = 0;
  for (const auto& [name, tensor] : sample) {
    bytes += kTensorOverheadBytes + static_cast<std::int64_t>(tensor.storage().nbytes());
  }
  return bytes;
}

}  // namespace

Fields SampleCache::get(std::int64_t id, const std::function<Fields()>& decode) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = samples_.find(id); found != samples_.end()) {
      return found->second;
    }
  }
  Fields sample = decode();
  offer(id, sample);
  return sample;
}

void SampleCache::offer(std::int64_t id, const Fields& sample) {
  const std::int64_t bytes = bytes_held_by(sample);
  const std::scoped_lock lock(mutex_);
  if (used_bytes_ + bytes <= budget_bytes_ && samples_.emplace(id, sample).second) {
    used_bytes_ += bytes;
  }
}

std::int64_t SampleCache::used_bytes() const {
  const std::scoped_lock lock(mutex_);
  return used_bytes_;
}

}  // namespace fovea
